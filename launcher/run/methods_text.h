#pragma once

#include <span>
#include <string>
#include <vector>

#include "launcher/study/study.h"

namespace consilium::launcher {

/// Sentences for a paper's methods on how the images were split, and the members built and trained.
std::vector<std::string> methods_text(const Study& study, std::span<const data::Sample> samples);

}  // namespace consilium::launcher
