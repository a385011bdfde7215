#pragma once

#include <string>
#include <vector>

#include "launcher/study/study.h"

namespace consilium::launcher {

/// Sentences for a paper's methods on how a study's members were built and trained.
std::vector<std::string> methods_text(const Study& study);

}  // namespace consilium::launcher
