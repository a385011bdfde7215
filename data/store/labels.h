#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/store/sample.h"

namespace consilium::data {

/// The label of an image without findings, in messages and conditions.
inline constexpr auto no_finding = "No Finding";

/// The sample's class, or the findings that are present in it.
inline std::vector<int> labels_of(const Sample& sample) {
  if (sample.findings.empty()) return {sample.label};
  std::vector<int> present;
  for (int finding = 0; finding < std::ssize(sample.findings); ++finding)
    if (sample.findings[finding] == Reading::present) present.push_back(finding);
  return present;
}

/// Their names, joined by "|"; `none` if there are none.
inline std::string label_text(const Sample& sample, std::span<const std::string> names,
                              const std::string& none = no_finding) {
  std::string text;
  for (const int label : labels_of(sample)) text += (text.empty() ? "" : "|") + names[label];
  return text.empty() ? none : text;
}

}  // namespace consilium::data
