#include "data/labels/table_findings.h"

#include <algorithm>
#include <format>

#include "data/labels/finding_columns.h"
#include "data/labels/finding_names.h"
#include "data/store/labels.h"
#include "data/text/lists.h"
#include "data/text/spelling.h"

namespace consilium::data {

Reading either(Reading one, Reading other) {
  for (const Reading reading : {Reading::present, Reading::uncertain, Reading::absent})
    if (one == reading || other == reading) return reading;
  return Reading::not_stated;
}

TableFindings::TableFindings(const JoinedTables& joined, const std::set<std::string>& cells)
    : joined_(joined), lists_(cells), commas_part_(std::ranges::none_of(cells, is_surely_list)) {
  for (const std::string& cell : cells) {
    has_blanks_ |= items_in(cell).empty();
    blank_is_none_ &= std::ranges::none_of(in_cell(cell), means_no_finding);
  }
}

std::vector<std::string> TableFindings::in_cell(const std::string& cell) const {
  std::vector<std::string> names = commas_part_ ? items_in(cell) : lists_.in(cell);
  std::erase_if(names, is_missing);
  return names;
}

std::vector<Reading> TableFindings::in_columns(std::span<const JoinedTables::Row> rows) {
  const Layout& layout = joined_.layout();
  std::vector<Reading> readings(layout.findings.size(), Reading::not_stated);
  for (const JoinedTables::Row& row : rows) {
    for (size_t finding = 0; finding < readings.size(); ++finding) {
      const std::string_view cell = row[layout.findings[finding]];
      if (cell.data() == nullptr) continue;
      if (!readings_.contains(cell)) {
        const std::optional<Reading> reading = reading_in(cell);
        if (!reading)
          throw joined_.error(cell, valid_text(std::format(
                                        "'{}' in the column '{}' is not 1, 0, -1 or blank; mend it, or list "
                                        "the findings' columns with "
                                        "--findings A,B",
                                        cell.substr(0, 60), layout.fields[layout.findings[finding]].name)));
        readings_.emplace(cell, *reading);
        has_blanks_ |= *reading == Reading::absent && is_missing(cell);
      }
      readings[finding] = either(readings[finding], readings_.at(cell));
    }
  }
  return readings;
}

std::string TableFindings::in_lists(std::span<const JoinedTables::Row> rows) const {
  std::string label;
  const auto add = [&](const std::string& name) { label += (label.empty() ? "" : "|") + name; };
  for (const JoinedTables::Row& row : rows) {
    const std::string_view cell = row[joined_.layout().label.value()];
    if (cell.data() == nullptr) continue;
    if (blank_is_none_ && items_in(cell).empty()) add(no_finding);
    std::ranges::for_each(in_cell(joined_.text(cell)), add);
  }
  return label;
}

std::vector<std::string> TableFindings::notes() const {
  const Layout& layout = joined_.layout();
  std::vector<std::string> notes, unused;
  if (has_blanks_ && blank_is_none_)
    notes.emplace_back(layout.label ? "A blank label means that the image has no finding."
                                    : "A blank cell means that the finding is absent.");
  for (size_t table = 0; table < joined_.tables().size() && !layout.findings.empty(); ++table) {
    const std::vector<std::string>& header = joined_.tables()[table].header();
    for (size_t column = 0; column < header.size(); ++column)
      if (!layout.uses(table, column) && column != joined_.links()[table].key && !header[column].empty())
        unused.push_back(header[column]);
  }
  if (!unused.empty()) notes.push_back(valid_text("Not taken for findings: " + comma_list(unused) + "."));
  return notes;
}

}  // namespace consilium::data
