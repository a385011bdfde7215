#pragma once

#include <string>

#include "report/table.h"

namespace consilium::report {

/// A tabular, under comments that give its caption and what it needs. No name can act as a command.
std::string as_latex(const Table& table);

}  // namespace consilium::report
