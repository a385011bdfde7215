#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/files/listing.h"
#include "data/labels/options.h"

namespace consilium::data {

/// For each of `options.keep`, the cell of each file: from the label tables, or else from its DICOM tags. A
/// file of which neither speaks, or whose rows disagree, is an InputError.
std::vector<std::vector<std::string>> cells_of_files(std::span<const ImageFile> files, LabelOptions options);

}  // namespace consilium::data
