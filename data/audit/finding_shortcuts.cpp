#include "data/audit/finding_shortcuts.h"

#include <algorithm>
#include <format>
#include <map>

namespace consilium::data {
namespace {

// Fewer images on either side reach that AU-ROC by chance.
constexpr double least_images = 20, least_auroc = 0.7;

struct Counts {
  double present = 0, absent = 0;
};

// Of a model that gives each image the prevalence in its part.
double auroc_by_prevalence(std::vector<Counts> parts) {
  std::ranges::sort(parts, {},
                    [](Counts part) { return part.present / std::max(part.present + part.absent, 1.0); });
  Counts below;
  double ordered = 0;
  for (const Counts part : parts) {
    ordered += part.present * (below.absent + part.absent / 2);
    below = {below.present + part.present, below.absent + part.absent};
  }
  return std::min(below.present, below.absent) < least_images ? 0.5 : ordered / below.present / below.absent;
}

// Each finding that the field gives away, from the worst.
std::vector<std::pair<double, std::string>> given_away(const Index& index, std::string Sample::* field) {
  std::map<std::string_view, size_t> parts;
  for (const Sample& sample : index.samples) parts.try_emplace(sample.*field, parts.size());
  std::vector counts(index.classes.size(), std::vector<Counts>(parts.size()));
  for (const Sample& sample : index.samples) {
    const size_t part = parts.at(sample.*field);
    for (size_t finding = 0; finding < counts.size(); ++finding) {
      counts[finding][part].present += sample.findings[finding] == Reading::present ? 1 : 0;
      counts[finding][part].absent += sample.findings[finding] == Reading::absent ? 1 : 0;
    }
  }
  std::vector<std::pair<double, std::string>> found;
  for (size_t finding = 0; finding < counts.size(); ++finding)
    if (const double auroc = auroc_by_prevalence(counts[finding]); auroc >= least_auroc)
      found.emplace_back(auroc, index.classes[finding]);
  std::ranges::sort(found, std::greater());
  return found;
}

}  // namespace

std::vector<std::string> finding_shortcuts(const Index& index) {
  constexpr size_t most_named = 5;
  std::vector<std::string> warnings;
  for (const auto& [what, field] : {std::pair("source", &Sample::source), {"view", &Sample::view}}) {
    const auto found = given_away(index, field);
    if (found.empty()) continue;
    std::string named;
    for (size_t i = 0; i < std::min(found.size(), most_named); ++i)
      named += std::format("{}{:.2f} for {}", i > 0 ? ", " : "", found[i].first, found[i].second);
    if (found.size() > most_named)
      named += std::format(" and {} or more for {} others", least_auroc, found.size() - most_named);
    warnings.push_back(std::format(
        "The {0} alone gives an AU-ROC of {1}. A model can learn the {0} in place of the disease.", what,
        named));
  }
  return warnings;
}

}  // namespace consilium::data
