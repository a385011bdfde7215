#include "study/built_in.h"

#include <string>
#include <vector>

#include "base/error.h"

namespace consilium::study {

std::span<const BuiltInStudy> built_in_studies() {
  static constexpr BuiltInStudy studies[] = {
#include "built_in_studies.inc"
  };
  return studies;
}

const BuiltInStudy& built_in_study(std::string_view name) {
  std::vector<std::string> names;
  for (const BuiltInStudy& study : built_in_studies()) {
    if (study.name == name) return study;
    names.emplace_back(study.name);
  }
  throw unknown_name("built-in study", name, names);
}

}  // namespace consilium::study
