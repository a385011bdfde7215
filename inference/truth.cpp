#include "inference/truth.h"

#include <algorithm>
#include <format>

#include "base/csv.h"
#include "base/error.h"
#include "data/labels/finding_names.h"
#include "data/text/spelling.h"

namespace consilium::inference {
namespace {

using Names = std::span<const std::string>;

Truth classes_for(Names names, const data::Index& set) {
  if (set.has_findings())
    throw InputError(
        "the data have findings, and the model needs one class for each image; read the images "
        "without --findings, and define its classes with --class or --map");
  const std::vector<int> positions = data::match_classes(set.classes, names);
  std::vector<int> classes;
  classes.reserve(set.samples.size());
  for (const data::Sample& sample : set.samples) classes.push_back(positions[sample.label]);
  return {targets::Targets::of_classes(static_cast<int>(names.size()), classes)};
}

std::vector<std::string> not_among(Names names, Names others) {
  std::vector<std::string> rest;
  std::ranges::copy_if(names, std::back_inserter(rest),
                       [&](const std::string& name) { return !data::find_spelling(others, name); });
  return rest;
}

// A class that the model lacks may well show its findings, so its images must not count as negative.
std::vector<std::string> named_findings(Names names, const data::Index& set) {
  std::vector<std::string> named = set.classes;
  if (set.has_findings()) return named;
  std::erase_if(named, [&](const std::string& name) {
    return data::means_no_finding(name) && !data::find_spelling(names, name);
  });
  data::match_classes(named, names);
  return named.empty() ? std::vector(names.begin(), names.end()) : named;
}

Truth findings_for(Names names, const data::Index& set) {
  const std::vector<std::string> named = named_findings(names, set);
  const std::vector<std::string> lacking = not_among(names, named), others = not_among(named, names);
  if (lacking.size() == names.size())
    throw InputError(
        std::format("the data have the findings {}, and the model knows {}; rename them with --map FROM=TO",
                    comma_list(others), comma_list(lacking)));
  std::vector<float> values(set.samples.size() * names.size());
  std::vector<uint8_t> known(values.size());
  for (size_t finding = 0; finding < names.size(); ++finding) {
    if (!data::find_spelling(named, names[finding])) continue;
    const size_t own = data::find_spelling(set.classes, names[finding]).value_or(set.classes.size());
    for (size_t row = 0; row < set.samples.size(); ++row) {
      const data::Sample& sample = set.samples[row];
      const bool present =
          set.has_findings() ? sample.findings[own] == data::Reading::present : sample.label == own;
      values[row * names.size() + finding] = present ? 1 : 0;
      known[row * names.size() + finding] = !set.has_findings() || is_known(sample.findings[own]) ? 1 : 0;
    }
  }
  Truth truth{targets::Targets::of_findings(static_cast<int>(names.size()), std::move(values), known)};
  if (!lacking.empty())
    truth.notes.push_back(
        std::format("The data do not name these findings, so they are not scored: {}.", comma_list(lacking)));
  if (!others.empty())
    truth.notes.push_back(
        std::format("The model does not know these findings of the data: {}. --map FROM=TO renames one.",
                    comma_list(others)));
  return truth;
}

}  // namespace

Truth truth_for(Names names, targets::Link link, const data::Index& set) {
  return link == targets::Link::softmax ? classes_for(names, set) : findings_for(names, set);
}

}  // namespace consilium::inference
