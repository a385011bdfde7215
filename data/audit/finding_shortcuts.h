#pragma once

#include <string>
#include <vector>

#include "data/store/index.h"

namespace consilium::data {

/// For a store of findings: a warning if the source alone, and one if the view alone, tells some of them
/// apart.
std::vector<std::string> finding_shortcuts(const Index& index);

}  // namespace consilium::data
