#pragma once

#include <span>
#include <string>
#include <vector>

#include "study/study.h"

namespace consilium::run {

/// Sentences for a paper's methods on how the images were split, and the members built and trained.
std::vector<std::string> methods_text(const study::Study& study, std::span<const data::Sample> samples);

}  // namespace consilium::run
