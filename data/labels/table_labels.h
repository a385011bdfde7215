#pragma once

#include "data/labels/entry.h"
#include "data/labels/options.h"

namespace consilium::data {

/// Replaces the entries, one for each file, by one for each distinct label, split and patient that the tables
/// of `options` give a file. With --findings, each has the findings of all the file's rows. The other rows
/// and files are left out. A table that names no image, a row that could mean several, and a class rule that
/// matches nothing are InputErrors.
void apply_label_tables(Intake& intake, const LabelOptions& options);

/// Without a table, the entries take their view and the kept columns from DICOM tags. A column that no file
/// can give is an InputError.
void apply_dicom_tags(Intake& intake, const LabelOptions& options);

}  // namespace consilium::data
