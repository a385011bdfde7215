#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "ensemble/options.h"

namespace consilium::report {

struct CombineRequest {
  std::filesystem::path source;  ///< A folder of results, or a table of predictions.
  std::filesystem::path folder;
  std::string method;  ///< Of `final`. Empty: as it was saved.
  /// Applied to the options that were saved with the source, or to the defaults.
  std::vector<std::function<void(ensemble::Options&)>> changes;
  bool no_report = false;
  bool findings = false;  ///< Whether a table is known to hold findings. Otherwise its rows decide.
};

/// Publishes saved predictions anew, and returns the text for standard output. It replaces only what an
/// earlier combine() wrote: any other file in the way is an InputError.
std::string combine(const CombineRequest& request);

}  // namespace consilium::report
