#pragma once

#include <string>
#include <vector>

#include "study/study.h"

namespace consilium::study {

/// A member's phases with their complete recipes and the models that each hands out. A budget too small for
/// the member's snapshots, phases or named epochs is met as nearly as can be, with a sentence in `notes`.
/// `stated` is the table that the member was read from.
std::vector<Phase> phases_of(const Member& member, const Table& stated, std::vector<std::string>& notes);

}  // namespace consilium::study
