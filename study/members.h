#pragma once

#include <string>
#include <vector>

#include "study/study.h"

namespace consilium::study {

/// A member's own keys, over those of `train` that apply to its kind. An own key that does not is an
/// InputError.
Table member_table(const std::string& name, const Table& train, const Table& own);

/// The members that [member.NAME] stands for: one for each seed and each combination of swept values, with
/// all but their `sources`. `table` is what member_table() gave.
std::vector<Member> expand_member(const std::string& name, const Table& table, uint64_t study_seed,
                                  std::vector<std::string>& notes);

}  // namespace consilium::study
