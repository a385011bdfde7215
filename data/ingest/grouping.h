#pragma once

#include <utility>
#include <vector>

#include "data/labels/entry.h"

namespace consilium::data {

/// Makes the samples of entries that have been read and are sorted by id. `copies` pairs the positions of
/// altered copies.
///
/// Identical images become one sample, on the side of a given split that is furthest from training, or none
/// if their labels differ. Of findings, one image may know what another does not, and the class folders that
/// hold it each add theirs. Copies, a patient's images and the groups of earlier stores are tied into groups,
/// each named after its first sample.
Index group_entries(Intake intake, const std::vector<std::pair<int, int>>& copies);

/// 0 for none, then train, validation and test.
int distance_from_training(const std::string& split);

}  // namespace consilium::data
