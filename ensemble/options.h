#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "targets/link.h"

namespace consilium::ensemble {

struct EnsembleSpec {
  std::string name;
  /// Models and other ensembles, in any order. Empty: every member there is. If one of them is absent, the
  /// ensemble is reported as incomplete.
  std::vector<std::string> members;
  std::string method = "search";  ///< See methods.h.
};

struct Options {
  uint64_t seed = 1;
  int resamples = 1000;  ///< Of the bootstrap. 0: no intervals and no paired comparisons.
  /// The class of the operating point. Empty: no operating point. With findings, one of them or "all".
  std::string positive;
  double specificity = 0.95;  ///< What its threshold must reach on validation.
  /// Kept columns to break the headline's results down by: "sex", or "age:40,60" for bands with those
  /// cuts. Empty: every kept column that holds numbers or a few values.
  std::vector<std::string> by;
  /// A model that all others are compared with. Empty: each ensemble is compared with the member that was
  /// best on validation.
  std::string against;
  std::string headline = "final";  ///< The model whose result comes first.
  std::string unit = "image";      ///< What is scored: see statistics/units.h.
};

inline constexpr std::string_view all_findings = "all";

/// Throws an InputError for options that do not suit these classes and kept columns. Call it before training.
void check(const Options& options, const std::vector<std::string>& classes,
           const std::vector<std::string>& columns, targets::Link link = targets::Link::softmax);

/// The index of the operating point's class, in any spelling; -1 if there is none, or all have one.
int positive_class(const Options& options, const std::vector<std::string>& classes);
/// For each finding, whether its threshold must reach the specificity.
std::vector<bool> held_to_specificity(const Options& options, const std::vector<std::string>& findings);

}  // namespace consilium::ensemble
