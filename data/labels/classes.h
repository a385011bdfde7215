#pragma once

#include <map>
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

/// Names by the spelling key of other names.
using NamesByKey = std::map<std::string, std::string>;

/// Each TO of the "FROM=TO" pairs, by its FROM. A FROM that is not `known` is an InputError.
NamesByKey parse_renames(const std::vector<std::string>& map, const NamesByKey& known);

/// Why an image that neither a table nor its path gives a label is left out.
const char* why_unlabelled(const LabelOptions& options);

/// Ends the note on images that have no single class because they have several findings.
inline constexpr std::string_view findings_hint = "--findings all learns each finding in place of one class.";

/// Applies --map, leaves out labels that still list several findings, and gives all spellings of a class the
/// commonest one.
void settle_classes(Intake& intake, const LabelOptions& options);

/// Gives all spellings of a source or a view the commonest one.
void settle_sources_and_views(Intake& intake);

/// Leaves out the entries that fail a condition on label, source, view, split or a kept column.
void filter_entries(Intake& intake, const std::vector<std::string>& conditions);

}  // namespace consilium::data
