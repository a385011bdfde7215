#include "statistics/subgroups.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/csv.h"
#include "data/text/spelling.h"

namespace consilium::statistics {
namespace {

constexpr size_t most_values = 20;

using ImagesByValue = std::map<std::string, std::vector<int>>;

// Spellings of a value go under the commonest, and those of a missing value under "".
ImagesByValue images_by_value(const Predictions& predictions, const std::vector<int>& images, size_t column) {
  std::map<std::string, int> uses;
  for (const int image : images) ++uses[predictions.images[image].values.at(column)];
  auto names = data::commonest_spellings(uses);
  for (auto& [written, name] : names)
    if (data::is_missing(name)) name.clear();
  ImagesByValue by_value;
  for (const int image : images)
    by_value[names.at(predictions.images[image].values[column])].push_back(image);
  return by_value;
}

// The quartiles of a column that holds many different values, nearly all of them numbers. Else nothing.
std::vector<double> quartiles(const ImagesByValue& by_value) {
  std::vector<double> numbers, cuts;
  size_t numeric_values = 0;
  for (const auto& [value, images] : by_value) {
    if (const auto number = data::number_in(value)) {
      numbers.insert(numbers.end(), images.size(), *number);
      ++numeric_values;
    }
  }
  if (numeric_values <= most_values / 2 || numeric_values < 0.8 * by_value.size()) return {};
  std::ranges::sort(numbers);
  for (const size_t quarter : {1, 2, 3})
    if (const double cut = numbers[numbers.size() * quarter / 4]; cuts.empty() || cut > cuts.back())
      cuts.push_back(cut);
  return cuts;
}

// Moves the images whose value is a number into bands.
std::vector<Subgroup> take_bands(ImagesByValue& by_value, const std::vector<double>& cuts) {
  if (cuts.empty()) return {};
  std::vector<Subgroup> bands = {{.value = std::format("under {}", cuts.front())}};
  for (size_t i = 1; i < cuts.size(); ++i)
    bands.push_back({.value = std::format("{} to under {}", cuts[i - 1], cuts[i])});
  bands.push_back({.value = std::format("{} and over", cuts.back())});
  for (auto& [value, images] : by_value) {
    if (const auto number = data::number_in(value)) {
      auto& band = bands[std::ranges::upper_bound(cuts, *number) - cuts.begin()].images;
      band.insert(band.end(), images.begin(), images.end());
      images.clear();
    }
  }
  return bands;
}

std::vector<Subgroup> commonest_values(const ImagesByValue& by_value) {
  std::vector<Subgroup> groups;
  for (const auto& [value, images] : by_value)
    if (!images.empty()) groups.push_back({.value = value.empty() ? "(not given)" : value, .images = images});
  if (groups.size() <= most_values) return groups;
  std::ranges::stable_sort(groups, std::greater(), [](const Subgroup& group) { return group.images.size(); });
  Subgroup rest{.value = "(all others)"};
  for (const Subgroup& group : groups | std::views::drop(most_values))
    rest.images.insert(rest.images.end(), group.images.begin(), group.images.end());
  groups.resize(most_values);
  groups.push_back(rest);
  return groups;
}

}  // namespace

Breakdown parse_breakdown(const std::string& request, const std::vector<std::string>& columns) {
  const size_t colon = data::find_spelling(columns, request) ? std::string::npos : request.rfind(':');
  const std::string name = request.substr(0, colon);
  if (columns.empty())
    throw InputError("cannot break results down by '" + name + "': the images have no kept columns");
  const auto column = data::find_spelling(columns, name);
  if (!column) throw unknown_name("kept column", name, columns);
  Breakdown breakdown{*column};
  if (colon == std::string::npos) return breakdown;
  for (const std::string& part : data::split_at(request.substr(colon + 1), ',')) {
    const auto cut = parse_number(part);
    if (!cut || (!breakdown.cuts.empty() && *cut <= breakdown.cuts.back()))
      throw InputError("the cuts in '" + request + "' must be rising numbers, as in 'age:40,60'");
    breakdown.cuts.push_back(*cut);
  }
  return breakdown;
}

std::vector<Subgroup> subgroups_of(const Predictions& predictions, const std::vector<int>& images,
                                   const std::vector<std::string>& by) {
  std::vector<Subgroup> all;
  for (const auto& request : by.empty() ? predictions.columns : by) {
    const Breakdown breakdown = parse_breakdown(request, predictions.columns);
    ImagesByValue by_value = images_by_value(predictions, images, breakdown.column);
    const std::vector<double> cuts = breakdown.cuts.empty() ? quartiles(by_value) : breakdown.cuts;
    if (by.empty() && cuts.empty() && (by_value.size() < 2 || by_value.size() > most_values)) continue;
    std::vector<Subgroup> groups = take_bands(by_value, cuts);
    std::ranges::move(commonest_values(by_value), std::back_inserter(groups));
    for (Subgroup& group : groups) {
      group.column = predictions.columns[breakdown.column];
      std::ranges::sort(group.images);
      if (!group.images.empty()) all.push_back(std::move(group));
    }
  }
  return all;
}

}  // namespace consilium::statistics
