#include "ensemble/options.h"

#include <format>

#include "base/error.h"
#include "data/text/spelling.h"
#include "statistics/subgroups.h"
#include "statistics/units.h"

namespace consilium::ensemble {

void check(const Options& options, const std::vector<std::string>& classes,
           const std::vector<std::string>& columns, targets::Link link) {
  constexpr int fewest = 100, most = 20000;
  if (options.resamples != 0 && (options.resamples < fewest || options.resamples > most))
    throw InputError(
        std::format("resamples must be 0, or from {} to {}, not {}", fewest, most, options.resamples));
  if (!(options.specificity > 0 && options.specificity <= 1))
    throw InputError(std::format("specificity must be a share such as 0.95, not {}", options.specificity));
  if (positive_class(options, classes) < 0 && !options.positive.empty() && link == targets::Link::softmax)
    throw unknown_name("positive class", options.positive, classes);
  if (link == targets::Link::sigmoid && options.positive.empty() &&
      options.specificity != Options().specificity)
    throw InputError("report.specificity needs report.positive: a finding, or \"all\"");
  statistics::unit_column(options.unit, columns);
  for (const auto& request : options.by) statistics::parse_breakdown(request, columns);
}

int positive_class(const Options& options, const std::vector<std::string>& classes) {
  if (options.positive.empty()) return -1;
  if (const auto found = data::find_spelling(classes, options.positive)) return *found;
  if (options.positive == all_findings) return -1;
  throw unknown_name("positive class", options.positive, classes);
}

std::vector<bool> held_to_specificity(const Options& options, const std::vector<std::string>& findings) {
  const int positive = positive_class(options, findings);
  std::vector<bool> held(findings.size(), positive < 0 && !options.positive.empty());
  if (positive >= 0) held[positive] = true;
  return held;
}

}  // namespace consilium::ensemble
