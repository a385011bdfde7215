#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/store/index.h"
#include "targets/targets.h"

namespace consilium::inference {

/// A set's labels in a model's terms.
struct Truth {
  targets::Targets targets;        ///< For each sample.
  std::vector<std::string> notes;  ///< On the findings that only one of the two has.
};

/// `names` are the model's classes or findings. Those of its findings that the set does not name are unknown.
/// A set of classes names findings by them, and a class such as "Normal" has none. A class that the model
/// lacks, no finding in common, and findings for a model of classes, are InputErrors.
Truth truth_for(std::span<const std::string> names, targets::Link link, const data::Index& set);

}  // namespace consilium::inference
