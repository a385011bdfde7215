#pragma once

#include "data/labels/entry.h"
#include "data/labels/options.h"

namespace consilium::data {

/// Replaces the entries, one for each file, by one for each distinct row of `options.file` that has a file
/// and a label. The other rows and files are left out. A row that could mean several files is an InputError.
void apply_label_table(Intake& intake, const LabelOptions& options);

}  // namespace consilium::data
