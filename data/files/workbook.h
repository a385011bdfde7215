#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/files/unpack.h"

namespace consilium::data {

/// The files of an archive, by their path in it.
using Parts = std::map<std::string, std::string>;

/// Whether they are those of an .xlsx or an .ods file.
bool is_workbook(const Parts& parts);

/// The visible sheets that hold anything, with a line for each row. A formula gives its saved value. Damage
/// is an InputError. The parts are parsed in place, and so are spoilt.
std::vector<TableText> sheets_of(Parts& parts);

}  // namespace consilium::data
