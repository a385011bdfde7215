#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "data/labels/entry.h"
#include "data/labels/options.h"

namespace consilium::data {

/// Splits labels into findings. Commas may be part of a name, as in "Pneumonia, viral", so they part a label
/// only if one of the parts is a label of its own.
class Findings {
 public:
  explicit Findings(const std::set<std::string>& cells);

  std::vector<std::string> in(const std::string& cell) const;

 private:
  std::set<std::string> alone_;  ///< Spelling keys.
};

/// Gives each entry the class that `pattern` finds in its id, or none.
void label_by_pattern(std::span<Entry> entries, const std::string& pattern);

/// Applies the "FROM=TO" pairs, leaves out labels that still list several findings, and gives all spellings
/// of a class, a source or a view the commonest one. A FROM that is no label is an InputError.
void settle_classes(Intake& intake, const LabelOptions& options);

/// Leaves out the entries that fail a condition on label, source, view, split or a kept column.
void filter_entries(Intake& intake, const std::vector<std::string>& conditions);

}  // namespace consilium::data
