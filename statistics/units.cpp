#include "statistics/units.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <set>

#include "base/error.h"
#include "base/random.h"
#include "data/text/spelling.h"

namespace consilium::statistics {
namespace {

using Images = std::vector<int>;

// Equal for images that are on the same side of every fold.
std::vector<uint64_t> places_of(const Predictions& predictions) {
  std::vector<uint64_t> places(predictions.images.size());
  for (size_t k = 0; k < predictions.folds.size(); ++k) {
    for (const int image : predictions.folds[k].validation) places[image] ^= Key(2 * k).bits();
    for (const int image : predictions.folds[k].test) places[image] ^= Key(2 * k + 1).bits();
  }
  return places;
}

// An image with nothing to share goes by its id.
struct Name {
  std::string_view group, value, id;
  uint64_t place = 0;

  auto operator<=>(const Name&) const = default;
};

std::map<Name, Images> images_by_name(const Predictions& predictions, std::optional<size_t> column) {
  const std::vector<uint64_t> places = places_of(predictions);
  std::map<Name, Images> named;
  for (int i = 0; i < predictions.images.size(); ++i) {
    const ImageRecord& image = predictions.images[i];
    Name name{.group = image.group, .place = places[i]};
    if (column) name.value = image.values[*column];
    if (column ? data::is_missing(name.value) : name.group.empty()) name.id = image.id;
    named[name].push_back(i);
  }
  return named;
}

// The value that all have, or else the middle one of numbers such as a patient's ages.
std::string common_value(const Predictions& predictions, const Images& images, size_t column) {
  std::set<std::string_view> written;
  for (const int image : images) written.insert(predictions.images[image].values[column]);
  if (written.size() > 1) std::erase_if(written, data::is_missing);
  if (written.size() < 2) return written.empty() ? "" : std::string(*written.begin());
  std::vector<std::pair<double, std::string_view>> numbers;
  std::set<std::string> spellings;
  for (const std::string_view value : written) {
    spellings.insert(data::spelling_key(value));
    if (const auto number = data::number_in(value)) numbers.emplace_back(*number, value);
  }
  if (spellings.size() == 1) return std::string(*written.begin());
  if (numbers.size() < written.size()) return "(mixed)";
  std::ranges::sort(numbers);
  return std::string(numbers[(numbers.size() - 1) / 2].second);
}

bool disagree(const targets::Targets& truth, const Images& images) {
  for (int k = 0; k < truth.width(); ++k) {
    std::array<bool, 2> seen{};
    for (const int image : images)
      if (truth.is_known(image, k)) seen[truth.value(image, k) > 0.5 ? 1 : 0] = true;
    if (seen[0] && seen[1]) return true;
  }
  return false;
}

std::vector<Images> parted_by_class(const targets::Targets& truth, const Images& images) {
  if (truth.link() != targets::Link::softmax) return {images};
  std::map<float, Images> by_class;
  for (const int image : images) by_class[truth.packed()[image]].push_back(image);
  std::vector<Images> parts;
  parts.reserve(by_class.size());
  for (auto& [label, own] : by_class) parts.push_back(std::move(own));
  return parts;
}

targets::Targets labels_of(const targets::Targets& truth, const std::vector<Images>& units) {
  if (truth.link() == targets::Link::softmax) {
    Images first(units.size());
    std::ranges::transform(units, first.begin(), [](const Images& images) { return images.front(); });
    return truth.select(first);
  }
  std::vector<float> values;
  std::vector<uint8_t> mask;
  for (const Images& images : units) {
    for (int k = 0; k < truth.width(); ++k) {
      const bool has = std::ranges::any_of(images, [&](int image) { return truth.value(image, k) > 0.5; });
      values.push_back(has ? 1 : 0);
      mask.push_back(has || std::ranges::all_of(images, [&](int image) { return truth.is_known(image, k); }));
    }
  }
  return targets::Targets::of_findings(truth.width(), std::move(values), mask);
}

// Adds one side of a fold, with every model's means.
void add_means(const Predictions& predictions, const Images& unit_of, size_t fold, Images Fold::* side,
               Probabilities Scores::* scores, Predictions& into) {
  const Images& images = predictions.folds[fold].*side;
  Images& units = into.folds[fold].*side;
  Images row_of(into.images.size(), -1);
  for (const int image : images) {
    if (row_of[unit_of[image]] >= 0) continue;
    row_of[unit_of[image]] = units.size();
    units.push_back(unit_of[image]);
  }
  for (size_t m = 0; m < predictions.models.size(); ++m) {
    const size_t width = predictions.width(predictions.models[m]);
    const Probabilities& rows = predictions.models[m].folds[fold].*scores;
    Probabilities& means = into.models[m].folds[fold].*scores;
    means.resize(units.size() * width);
    for (size_t row = 0; row < images.size(); ++row)
      for (size_t k = 0; k < width; ++k)
        means[row_of[unit_of[images[row]]] * width + k] += rows[row * width + k];
    for (size_t row = 0; row < units.size(); ++row)
      for (size_t k = 0; k < width; ++k) means[row * width + k] /= into.images[units[row]].images;
  }
}

}  // namespace

std::optional<size_t> unit_column(const std::string& unit, const std::vector<std::string>& columns) {
  if (unit == image_unit || unit == patient_unit) return {};
  if (const auto column = data::find_spelling(columns, unit)) return column;
  std::vector<std::string> known = {std::string(image_unit), std::string(patient_unit)};
  known.insert(known.end(), columns.begin(), columns.end());
  throw InputError(std::format("{}. Set report.unit or --unit to image, patient or a column that --keep kept",
                               unknown_name("unit", unit, known).what()));
}

Units by_unit(const Predictions& predictions, const std::string& unit) {
  std::vector<bool> tested(predictions.images.size());
  for (const Fold& fold : predictions.folds)
    for (const int image : fold.test) tested[image] = true;
  Units result{{predictions.classes, predictions.columns}};
  Predictions& units = result.predictions;
  std::vector<Images> members;
  Images unit_of(predictions.images.size());
  std::map<std::string_view, std::set<std::string_view>> patients_of_value;
  for (const auto& [name, all] : images_by_name(predictions, unit_column(unit, predictions.columns))) {
    if (tested[all.front()] && disagree(predictions.targets, all)) ++result.disagreeing;
    if (tested[all.front()] && name.id.empty() && !name.value.empty())
      patients_of_value[name.value].insert(name.group);
    // Without patients, the parts of one value are resampled together.
    const std::string group(name.group.empty() && name.id.empty() ? name.value : name.group);
    for (Images& images : parted_by_class(predictions.targets, all)) {
      ImageRecord record{predictions.images[images.front()].id, group, {}, static_cast<int>(images.size())};
      for (size_t c = 0; c < units.columns.size(); ++c)
        record.values.push_back(common_value(predictions, images, c));
      for (const int image : images) unit_of[image] = units.images.size();
      units.images.push_back(std::move(record));
      members.push_back(std::move(images));
    }
  }
  for (const auto& [value, patients] : patients_of_value) result.shared_values += patients.size() > 1 ? 1 : 0;
  units.targets = labels_of(predictions.targets, members);
  for (const Model& model : predictions.models)
    units.models.push_back(
        {model.name, model.role, std::vector<Scores>(model.folds.size()), model.target, model.repeats});
  for (size_t k = 0; k < predictions.folds.size(); ++k) {
    units.folds.push_back({.name = predictions.folds[k].name});
    add_means(predictions, unit_of, k, &Fold::validation, &Scores::validation, units);
    add_means(predictions, unit_of, k, &Fold::test, &Scores::test, units);
  }
  return result;
}

}  // namespace consilium::statistics
