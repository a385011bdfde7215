#include "data/labels/finding_columns.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "data/labels/finding_names.h"
#include "data/labels/layout.h"
#include "data/text/pattern.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

enum class Content { other, blanks, readings };

// A few other cells are mistakes, which must be named and not cost the finding in silence.
Content content_of(const Table& table, size_t column) {
  std::unordered_map<std::string_view, size_t> uses;
  for (size_t row = 0; row < table.rows(); ++row) ++uses[table.cell(row, column)];
  size_t readings = 0, others = 0;
  for (const auto& [cell, count] : uses) {
    if (!reading_in(cell))
      others += count;
    else if (!is_missing(cell))
      readings += count;
    if (4 * others > table.rows()) return Content::other;
  }
  return others > readings ? Content::other : readings > 0 ? Content::readings : Content::blanks;
}

// Columns that often hold only 0 and 1 or nothing, and say nothing of disease.
bool is_no_finding(const std::string& name) {
  static const Pattern words(
      "(?i)(?:^|[^a-z]|patient|study|image|is)(?:sex|gender|male|female|age|p[ae]+diatric|fold|split|train|"
      "training|val|valid|validation|test|frontal|lateral|portable|view|ap|pa|id|index|unnamed|follow|"
      "followup|"
      "visit|reader|rater|annotator|version|count|number|width|height|notes?|comments?|remarks?)(?:[^a-z]|$"
      ")");
  return name.empty() || !words.find(name).empty();
}

std::set<Column> columns_with_a_role(const Table& table, const LabelOptions& options) {
  std::set<Column> columns = {
      table.column("image", options.image_column),     table.column("study"),
      table.column("patient", options.patient_column), table.column("source", options.source_column),
      table.column("view", options.view_column),       table.column("split", options.split_column)};
  for (const std::string& name : kept_names(options)) columns.insert(table.column(name));
  return columns;
}

// A blank column counts if it stands among findings, as a rare one does in a part of a table.
void add_found(std::vector<std::string>& names, const Table& table, const LabelOptions& options) {
  const std::set<Column> taken = columns_with_a_role(table, options);
  const std::vector<std::string>& header = table.header();
  std::vector<Content> contents(header.size(), Content::other);
  for (size_t column = 0; column < header.size(); ++column)
    if (!taken.contains(column) && !is_no_finding(header[column]))
      contents[column] = content_of(table, column);
  const auto spread = [&](size_t from, size_t to) {
    if (contents[from] == Content::readings && contents[to] == Content::blanks) contents[to] = contents[from];
  };
  for (size_t column = 1; column < header.size(); ++column) spread(column - 1, column);
  for (size_t column = header.size(); column-- > 1;) spread(column, column - 1);
  for (size_t column = 0; column < header.size(); ++column)
    if (contents[column] == Content::readings && !find_spelling(names, header[column]))
      names.push_back(header[column]);
}

// The columns that give a wanted finding: the one of its name, and those that --map renames to it.
std::vector<std::string> columns_for(const std::string& finding, std::span<const Table> tables,
                                     const LabelOptions& options) {
  std::vector<std::string> names = {finding};
  for (const std::string& pair : options.map) {
    const size_t equals = std::min(pair.rfind('='), pair.size());
    if (equals < pair.size() && spelling_key(pair.substr(equals + 1)) == spelling_key(finding))
      names.push_back(pair.substr(0, equals));
  }
  std::vector<std::string> columns;
  for (const std::string& name : names) {
    for (const Table& table : tables) {
      const Column column = find_spelling(table.header(), name);
      if (column && !find_spelling(columns, name)) columns.push_back(table.header()[*column]);
    }
  }
  return columns;
}

}  // namespace

std::optional<Reading> reading_in(std::string_view cell) {
  using enum Reading;
  static const std::map<std::string, Reading> words = {
      {"true", present},    {"yes", present},      {"y", present},         {"x", present},
      {"present", present}, {"positive", present}, {"false", absent},      {"no", absent},
      {"n", absent},        {"-", absent},         {"absent", absent},     {"negative", absent},
      {"?", uncertain},     {"u", uncertain},      {"unknown", uncertain}, {"uncertain", uncertain}};
  std::string key = spelling_key(cell);
  constexpr std::string_view minus = "\u2212";
  if (key.starts_with(minus)) key.replace(0, minus.size(), "-");
  if (const auto word = words.find(key); word != words.end()) return word->second;
  if (const std::optional<double> number = parse_number(key);
      number && (*number == 0 || *number * *number == 1))
    return static_cast<Reading>(static_cast<int>(*number));
  // A formula that failed says nothing either way.
  if (key.starts_with('#') && key != "#n/a") return {};
  return is_missing(cell) ? std::optional(absent) : std::nullopt;
}

std::vector<std::string> finding_columns(std::span<const Table> tables, const LabelOptions& options) {
  const bool has_list = std::ranges::any_of(tables, [&](const Table& table) {
    const Column column = table.column("label", options.label_column);
    return column && content_of(table, *column) != Content::readings;
  });
  if (!options.label_column.empty() && options.label_column != "none")
    return has_list ? std::vector<std::string>() : std::vector{options.label_column};
  std::vector<std::string> found, named;
  for (size_t table = 0; table < tables.size() && !has_list; ++table)
    add_found(found, tables[table], options);
  for (const std::string& finding : wanted_findings(options)) {
    std::vector<std::string> columns = columns_for(finding, tables, options);
    if (columns.empty() && found.empty()) return {};
    if (columns.empty()) columns.push_back(finding);
    std::ranges::move(columns, std::back_inserter(named));
  }
  return named.empty() ? found : named;
}

}  // namespace consilium::data
