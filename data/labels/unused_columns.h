#pragma once

#include <string>

#include "data/labels/joined_tables.h"

namespace consilium::data {

/// For tables that give no labels. An InputError unless the folders can be trusted to name the classes: there
/// are several, they are no batches, and no unused column looks like labels that they do not follow.
void check_folders_name_classes(const JoinedTables& joined);

/// A sentence on the unused column that most likely holds the patients; empty if none does.
std::string patient_column_hint(const JoinedTables& joined);

}  // namespace consilium::data
