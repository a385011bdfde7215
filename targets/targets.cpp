#include "targets/targets.h"

#include <stdexcept>
#include <utility>

#include "base/error.h"

namespace consilium::targets {
namespace {

constexpr float unknown = -1;

}  // namespace

Targets::Targets(Link link, int width, std::vector<float> packed)
    : link_(link), width_(width), packed_(std::move(packed)) {
  const auto is_allowed = [&](float value) {
    if (link == Link::softmax)
      return value >= 0 && value < static_cast<float>(width) && value == std::floor(value);
    return value == unknown || (value >= 0 && value <= 1);
  };
  const int stride = packed_width(link, width);
  if (stride < 1 || packed_.size() % stride != 0 || !std::ranges::all_of(packed_, is_allowed))
    throw std::invalid_argument("the targets do not fit their width and their link");
}

Targets Targets::of_classes(int classes, const std::vector<int>& indices) {
  return {Link::softmax, classes, std::vector<float>(indices.begin(), indices.end())};
}

Targets Targets::of_findings(int findings, std::vector<float> values, const std::vector<uint8_t>& mask) {
  if (mask.size() != values.size())
    throw std::invalid_argument("the targets' mask does not fit their values");
  for (size_t i = 0; i < values.size(); ++i)
    if (mask[i] == 0) values[i] = unknown;
  return {Link::sigmoid, findings, std::move(values)};
}

std::vector<int> Targets::class_indices() const {
  if (link_ != Link::softmax)
    throw InputError("this method needs one class for each image, and the data have several findings");
  return {packed_.begin(), packed_.end()};
}

Targets Targets::select(std::span<const int> rows) const {
  const size_t stride = packed_width(link_, width_);
  Targets selected(link_, width_, {});
  selected.packed_.resize(rows.size() * stride);
  for (size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&packed_.at(rows[i] * stride), stride, &selected.packed_[i * stride]);
  return selected;
}

Targets Targets::one_against_rest(int positive) const {
  std::vector<int> indices = class_indices();
  for (int& index : indices) index = index == positive ? 1 : 0;
  return of_classes(2, indices);
}

int64_t Targets::decisions() const { return std::ssize(packed_) - std::ranges::count(packed_, unknown); }

int Targets::right_decisions(size_t row, const double* probabilities) const {
  if (link_ == Link::softmax)
    return static_cast<int>(
        value(row, std::max_element(probabilities, probabilities + width_) - probabilities));
  int right = 0;
  for (int column = 0; column < width_; ++column)
    right += is_known(row, column) && (probabilities[column] > 0.5) == (value(row, column) > 0.5) ? 1 : 0;
  return right;
}

}  // namespace consilium::targets
