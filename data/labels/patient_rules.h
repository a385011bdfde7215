#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "data/labels/entry.h"

namespace consilium::data {

/// The ids that one rule gives to entries.
struct Claims {
  std::string rule;            ///< Completes "Patients come from".
  std::string space;           ///< Goes before each id, where its number means nothing to other rules.
  bool names_patients = true;  ///< Otherwise a study or an original, which tie images too.
  std::vector<std::pair<int, std::string>> ids;  ///< With the position of the entry.
};

/// What the naming schemes of well-known sets find in the paths. An entry gets its patient from one at most.
std::vector<Claims> claims_of_schemes(std::span<const Entry> entries);

/// The folders that hold one patient each, chosen by what all folders at their depth look like: they are
/// small, and no dates, batches or buckets.
Claims claims_of_folders(std::span<const Entry> entries);

/// A sentence on a pattern that would put the images without a patient into small groups; empty if none
/// would.
std::string patient_pattern_hint(std::span<const Entry> entries);

}  // namespace consilium::data
