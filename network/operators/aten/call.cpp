#include "network/operators/aten/call.h"

#include <algorithm>

#include "network/operators/words.h"

namespace consilium::network {
namespace {

void visit_tensors(auto& call, const auto& visit) {
  const auto within = [&](auto& argument) {
    if (auto* one = std::get_if<AtenCall::Tensor>(&argument); one && one->index >= 0) visit(one->index);
    if (auto* list = std::get_if<std::vector<AtenCall::Tensor>>(&argument)) {
      for (auto& item : *list)
        if (item.index >= 0) visit(item.index);
    }
  };
  for (auto& argument : call.arguments) within(argument);
  for (auto& argument : call.named) within(argument.value);
}

}  // namespace

std::string_view AtenCall::base() const {
  const std::string_view whole = std::string_view(name).substr(0, name.find('.'));
  return whole.substr(whole.starts_with("aten::") ? 6 : 0);
}

std::vector<int> AtenCall::tensors() const {
  std::vector<int> all;
  visit_tensors(*this, [&](int index) { all.push_back(index); });
  return all;
}

void AtenCall::renumber(const std::function<int(int)>& renumbered) {
  visit_tensors(*this, [&](int& index) { index = renumbered(index); });
}

const AtenCall::Argument& AtenCall::operator[](std::string_view key) const {
  static const Argument none;
  const auto found = std::ranges::find(named, key, &Named::name);
  return found == named.end() ? none : found->value;
}

int AtenCall::tensor(std::string_view key) const {
  const auto* found = std::get_if<Tensor>(&(*this)[key]);
  return found ? found->index : -1;
}

double AtenCall::number(std::string_view key, double otherwise) const {
  if (const auto* real = std::get_if<double>(&(*this)[key])) return *real;
  return has(key) ? static_cast<double>(whole(key, 0)) : otherwise;
}

int64_t AtenCall::whole(std::string_view key, int64_t otherwise) const {
  if (const auto* truth = std::get_if<bool>(&(*this)[key])) return *truth;
  const auto* found = std::get_if<int64_t>(&(*this)[key]);
  require_sound(found || !has(key));
  return found ? *found : otherwise;
}

std::string AtenCall::text(std::string_view key, const std::string& otherwise) const {
  const auto* found = std::get_if<std::string>(&(*this)[key]);
  return found ? *found : otherwise;
}

Sizes AtenCall::list(std::string_view key) const {
  if (const auto* found = std::get_if<Sizes>(&(*this)[key])) return *found;
  return has(key) ? Sizes{whole(key, 0)} : Sizes{};
}

Sizes AtenCall::each(std::string_view key, size_t count, const Sizes& otherwise) const {
  Sizes values = list(key);
  if (values.empty()) values = otherwise;
  require_sound(values.size() == 1 || values.size() == count);
  require_sound(std::ranges::all_of(values, [](int64_t value) { return value >= 0 && value < 1 << 24; }));
  const int64_t first = values[0];
  values.resize(count, first);
  return values;
}

void AtenCall::set(const std::string& key, Argument value) {
  const auto found = std::ranges::find(named, key, &Named::name);
  (found == named.end() ? named.emplace_back(key) : *found).value = std::move(value);
}

int axis_of(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(std::max<size_t>(rank, 1));
  require_sound(axis >= -count && axis < count);
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

int64_t count_of(const Sizes& sizes) {
  constexpr int64_t most = int64_t{1} << 40;
  int64_t count = 1, bound = 1;
  for (const int64_t length : sizes) {
    require_sound(length > -most && length < most && std::abs(length) <= most / bound);
    bound *= std::max<int64_t>(std::abs(length), 1);
    count *= std::abs(length);
  }
  return count;
}

}  // namespace consilium::network
