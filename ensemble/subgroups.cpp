#include "ensemble/subgroups.h"

#include <algorithm>
#include <format>
#include <map>
#include <ranges>

#include "base/csv.h"

namespace consilium::ensemble {
namespace {

constexpr size_t most_values = 20;

using ImagesByValue = std::map<std::string, std::vector<int>>;

// The quartiles of a column that holds many different values, nearly all of them numbers. Else nothing.
std::vector<double> quartiles(const ImagesByValue& by_value) {
  std::vector<double> numbers, cuts;
  size_t numeric_values = 0;
  for (const auto& [value, images] : by_value) {
    if (const auto number = parse_number(value)) {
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
    if (const auto number = parse_number(value)) {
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
  const auto column_named = [&](std::string_view name) {
    return std::ranges::find_if(columns, [&](const auto& column) { return same_name(column, name); }) -
           columns.begin();
  };
  const size_t colon = column_named(request) < columns.size() ? std::string::npos : request.rfind(':');
  const std::string name = request.substr(0, colon);
  Breakdown breakdown{static_cast<size_t>(column_named(name))};
  if (columns.empty())
    throw InputError("cannot break results down by '" + name + "': the images have no kept columns");
  if (breakdown.column == columns.size()) throw unknown_name("kept column", name, columns);
  if (colon == std::string::npos) return breakdown;
  for (const auto part : std::string_view(request).substr(colon + 1) | std::views::split(',')) {
    const auto cut = parse_number(std::string_view(part.begin(), part.end()));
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
    ImagesByValue by_value;
    for (const int image : images)
      by_value[predictions.images[image].values.at(breakdown.column)].push_back(image);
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

}  // namespace consilium::ensemble
