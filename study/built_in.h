#pragma once

#include <span>
#include <string_view>

namespace consilium::study {

/// A file of studies/, as it was when the program was built.
struct BuiltInStudy {
  std::string_view name, text;

  /// The comment on its first line.
  std::string_view summary() const { return text.substr(0, text.find('\n')).substr(text.find(' ') + 1); }
};

/// Sorted by name.
std::span<const BuiltInStudy> built_in_studies();

/// An unknown name is an InputError that suggests the nearest.
const BuiltInStudy& built_in_study(std::string_view name);

}  // namespace consilium::study
