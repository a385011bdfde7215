#include "statistics/labels.h"

#include "data/text/spelling.h"

namespace consilium::statistics {
namespace {

template <class IsListed>
std::string joined(const std::vector<std::string>& names, const IsListed& is_listed) {
  std::string text;
  for (int k = 0; k < names.size(); ++k) {
    if (!is_listed(k)) continue;
    if (!text.empty()) text += finding_separator;
    text += names[k];
  }
  return text;
}

std::string or_no_finding(const std::string& text, const std::vector<std::string>& names) {
  // The slow comparison of spellings is only for names that could match.
  const auto is_no_finding = [](const std::string& name) {
    return (name.starts_with('N') || name.starts_with('n')) && name.size() + 1 >= no_finding.size() &&
           data::spelling_key(name) == data::spelling_key(no_finding);
  };
  return !text.empty() || std::ranges::any_of(names, is_no_finding) ? text : std::string(no_finding);
}

}  // namespace

std::string label_text(const std::vector<std::string>& names, const targets::Targets& truth, size_t row) {
  return joined(names, [&](int k) { return truth.value(row, k) > 0.5; });
}

std::string unknown_text(const std::vector<std::string>& names, const targets::Targets& truth, size_t row) {
  return joined(names, [&](int k) { return !truth.is_known(row, k); });
}

std::vector<int> called_labels(const Probabilities& probabilities, size_t row, size_t width,
                               const Calibration& calibration) {
  if (calibration.findings.empty()) return {top_class(probabilities, row, static_cast<int>(width))};
  std::vector<int> called;
  for (int k = 0; k < width; ++k)
    if (calibration.findings[k].calls(probabilities[row * width + k])) called.push_back(k);
  return called;
}

std::string prediction_text(const std::vector<std::string>& names, const Probabilities& probabilities,
                            size_t row, const Calibration& calibration) {
  if (calibration.findings.empty()) return names[top_class(probabilities, row, names.size())];
  const double* own = &probabilities[row * names.size()];
  return or_no_finding(joined(names, [&](int k) { return calibration.findings[k].calls(own[k]); }), names);
}

}  // namespace consilium::statistics
