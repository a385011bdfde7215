#include "ensemble/options.h"

#include <algorithm>
#include <format>

#include "base/csv.h"
#include "ensemble/subgroups.h"

namespace consilium::ensemble {

void check(const Options& options, const std::vector<std::string>& classes,
           const std::vector<std::string>& columns) {
  constexpr int fewest = 100, most = 20000;
  if (options.resamples != 0 && (options.resamples < fewest || options.resamples > most))
    throw InputError(
        std::format("resamples must be 0, or from {} to {}, not {}", fewest, most, options.resamples));
  if (!(options.specificity > 0 && options.specificity <= 1))
    throw InputError(std::format("specificity must be a share such as 0.95, not {}", options.specificity));
  positive_class(options, classes);
  for (const auto& request : options.by) parse_breakdown(request, columns);
}

int positive_class(const Options& options, const std::vector<std::string>& classes) {
  if (options.positive.empty()) return -1;
  auto found = std::ranges::find(classes, options.positive);
  if (found == classes.end())
    found =
        std::ranges::find_if(classes, [&](const auto& name) { return same_name(name, options.positive); });
  if (found == classes.end()) throw unknown_name("positive class", options.positive, classes);
  return found - classes.begin();
}

}  // namespace consilium::ensemble
