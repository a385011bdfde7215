#include "ensemble/options.h"

#include <format>

#include "base/error.h"
#include "data/text/spelling.h"
#include "statistics/subgroups.h"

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
  for (const auto& request : options.by) statistics::parse_breakdown(request, columns);
}

int positive_class(const Options& options, const std::vector<std::string>& classes) {
  if (options.positive.empty()) return -1;
  if (const auto found = data::find_spelling(classes, options.positive)) return *found;
  throw unknown_name("positive class", options.positive, classes);
}

}  // namespace consilium::ensemble
