#pragma once

#include <span>
#include <string_view>

namespace consilium::launcher {

/// A file of studies/, as it was when the program was built. Its first line is a comment that sums it up.
struct BuiltInStudy {
  std::string_view name, text;
};

/// Sorted by name.
std::span<const BuiltInStudy> built_in_studies();

/// An unknown name is an InputError that suggests the nearest.
const BuiltInStudy& built_in_study(std::string_view name);

}  // namespace consilium::launcher
