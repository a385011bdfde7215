#pragma once

#include <string>
#include <vector>

#include "data/labels/entry.h"

namespace consilium::data {

/// Applies the "FROM=TO" pairs, leaves out labels that still list several findings, and gives all spellings
/// of a class, a source or a view the commonest one.
void settle_classes(Intake& intake, const std::vector<std::string>& map);

/// Leaves out the entries that fail a condition on label, source, view, split or a kept column.
void filter_entries(Intake& intake, const std::vector<std::string>& conditions);

}  // namespace consilium::data
