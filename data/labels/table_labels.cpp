#include "data/labels/table_labels.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "data/files/dicom_export.h"
#include "data/labels/group_finder.h"
#include "data/labels/table_findings.h"
#include "data/labels/unused_columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

using Row = JoinedTables::Row;

constexpr auto without_row = "a file without a row";

// Turns each file's rows into entries.
class Labeller {
 public:
  // `findings` is null unless the tables give those.
  Labeller(const JoinedTables& joined, Intake& intake, TableFindings* findings)
      : joined_(joined),
        layout_(joined.layout()),
        intake_(intake),
        findings_(findings),
        rule_matched_(layout_.rules.size()) {}

  void add(int file) {
    Entry image = joined_.files()[file];
    std::vector<Row> rows = joined_.rows_of(file);
    if (rows.empty()) return intake_.left_out.push_back({image.sample.id, without_row});
    std::erase_if(rows, [&](const Row& row) {
      return !std::ranges::all_of(layout_.filters,
                                  [&](const Condition& filter) { return filter.holds(row); });
    });
    if (rows.empty()) return leave_out(file, filtered_out);
    if (const char* reason = findings_ ? read_findings(rows, image) : classify(rows, image))
      return leave_out(file, reason);
    std::set<std::array<std::string, 3>> seen;
    for (const Row& row : rows) {
      Entry entry = described(image, row);
      if (layout_.label && !findings_) {
        entry.label_is_cell = true;
        entry.label = text(row, layout_.label);
        if (entry.label.empty()) continue;
      }
      if (seen.insert({spelling_key(entry.label), entry.sample.split, id_key(entry.patient_cell)}).second)
        intake_.entries.push_back(std::move(entry));
    }
    if (seen.empty()) leave_out(file, "no label");
  }

  void check_rules_matched() const {
    for (size_t rule = 0; rule < layout_.rules.size() && classified_; ++rule) {
      if (rule_matched_[rule]) continue;
      const auto& [name, condition] = layout_.rules[rule];
      std::string message = std::format("--class '{}:{}' matches no image.", name, condition.text());
      for (const size_t field : condition.columns()) message += examples(field);
      throw InputError(message);
    }
  }

  // A misspelt value after "!=" would match every image.
  void check_values() const {
    const auto any_cell = [&](size_t field, const Condition::CellTest& test) {
      return joined_.any_cell(field, test);
    };
    const auto check = [&](const std::string& option, const Condition& condition, bool is_rule) {
      for (const auto& [field, value, is_alone] : condition.strangers(any_cell)) {
        const std::string sentence =
            valid_text(std::format("No row has the '{}' of {}{}'.", value, option, condition.text()));
        if (is_rule && is_alone) throw InputError(sentence + examples(field));
        intake_.notes.push_back(sentence);
      }
    };
    for (const auto& [name, condition] : layout_.rules) check("--class '" + name + ":", condition, true);
    for (const Condition& filter : layout_.filters) check("--where '", filter, false);
  }

 private:
  std::string examples(size_t field) const {
    std::set<std::string_view> cells;
    joined_.any_cell(field,
                     [&](std::string_view cell) { return cells.insert(cell).second && cells.size() == 6; });
    std::string text;
    for (const std::string_view cell : cells)
      text += (text.empty() ? " '" : ", '") + valid_text(cell.substr(0, 60)) + "'";
    return " The column '" + layout_.fields[field].name + "' has cells such as" + text + ".";
  }

  void leave_out(int file, const char* reason) {
    size_t table = 0;
    while (joined_.links_of(table, file).empty()) ++table;
    const std::string& id = joined_.files()[file].sample.id;
    if (reason == without_row)
      intake_.left_out.push_back({id, reason});
    else
      intake_.left_out.push_back({joined_.place(table, joined_.links_of(table, file)[0].row), reason, id});
  }

  std::string text(const Row& row, Column field) const { return field ? joined_.text(row[*field]) : ""; }

  Entry described(Entry entry, const Row& row) const {
    Sample& sample = entry.sample;
    // A column called "dataset" holds the source in some tables and the split in others.
    const std::string source = text(row, layout_.source), split = text(row, layout_.split);
    if (!source.empty() && split_named(source).empty()) sample.source = source;
    if (!split_named(source).empty()) sample.split = split_named(source);
    if (!split.empty()) sample.split = split_named(split);
    if (!split.empty() && sample.split.empty())
      throw joined_.error(row[*layout_.split],
                          "the split '" + split +
                              "' is not train, validation or test; --split-column none ignores the column");
    if (layout_.patient) entry.patient_cell = row[*layout_.patient];
    sample.view = view_named(text(row, layout_.view));
    for (const size_t field : layout_.kept) sample.columns.push_back(text(row, field));
    return entry;
  }

  // No rule holds or fails where the table with its column has no row.
  std::vector<Reading> apply_rules(const std::vector<Row>& rows) {
    const auto is_absent = [&](size_t field) { return rows[0][field].data() == nullptr; };
    std::vector<Reading> readings(layout_.rules.size(), Reading::not_stated);
    for (size_t rule = 0; rule < layout_.rules.size(); ++rule) {
      const Condition& condition = layout_.rules[rule].second;
      if (std::ranges::any_of(condition.columns(), is_absent)) continue;
      classified_ = true;
      readings[rule] = condition.holds_for_image(rows) ? Reading::present : Reading::absent;
      if (readings[rule] == Reading::present) rule_matched_[rule] = true;
    }
    return readings;
  }

  // These two return the reason to leave the image out, if any.
  const char* classify(const std::vector<Row>& rows, Entry& image) {
    if (layout_.rules.empty()) return nullptr;
    const std::vector<Reading> readings = apply_rules(rows);
    if (std::ranges::none_of(readings, is_known)) return without_row;
    std::set<std::string> classes;
    for (size_t rule = 0; rule < readings.size(); ++rule)
      if (readings[rule] == Reading::present) classes.insert(layout_.rules[rule].first);
    if (classes.size() != 1) return classes.empty() ? "matches no class" : "matches several classes";
    image.label = *classes.begin();
    return nullptr;
  }

  const char* read_findings(const std::vector<Row>& rows, Entry& image) {
    image.label_is_cell = true;
    if (layout_.label) {
      image.label = findings_->in_lists(rows);
      return image.label.empty() ? "no label" : nullptr;
    }
    std::vector<Reading>& readings = image.sample.findings;
    readings = layout_.rules.empty() ? findings_->in_columns(rows) : apply_rules(rows);
    return std::ranges::count(readings, Reading::not_stated) == std::ssize(readings) ? without_row : nullptr;
  }

  const JoinedTables& joined_;
  const Layout& layout_;
  Intake& intake_;
  TableFindings* findings_;
  std::vector<bool> rule_matched_;
  bool classified_ = false;
};

std::string column_name(const JoinedTables& joined, size_t field, size_t table) {
  const Column column = joined.layout().fields[field].columns[table];
  return column ? valid_text(joined.tables()[table].header()[*column]) : "";
}

// Tables for different images may each have their own name for it.
void check_one_label_column(const JoinedTables& joined, size_t field) {
  for (size_t one = 0; one < joined.tables().size(); ++one)
    for (size_t other = 0; other < one; ++other) {
      const std::string first = column_name(joined, field, other), second = column_name(joined, field, one);
      if (first.empty() || second.empty() || spelling_key(first) == spelling_key(second)) continue;
      const auto label = [&](size_t table, const Link& link) {
        return spelling_key(
            joined.tables()[table].cell(link.row, joined.layout().fields[field].columns[table]));
      };
      const auto disagrees = [&](const Link& link) {
        const std::span<const Link> others = joined.links_of(other, link.file);
        return !others.empty() && label(other, others[0]) != label(one, link);
      };
      if (std::ranges::any_of(joined.links()[one].links, disagrees))
        throw InputError(
            std::format("both '{}' of {} and '{}' of {} could hold the labels; choose with --label-column",
                        first, joined.tables()[other].name(), second, joined.tables()[one].name()));
    }
}

// Says what a table gave, and leaves out its rows that have no file.
void account_for(const JoinedTables& joined, size_t number, Intake& intake) {
  const Table& table = joined.tables()[number];
  const Links& links = joined.links()[number];
  if (table.header().size() == 1 && joined.tables().size() > 1 && !links.links.empty())
    throw InputError(
        table.name() +
        " only lists images, which says nothing of them; for a split, name it as in 'test_list.txt'");
  std::vector<bool> has_file(table.rows());
  for (const Link& link : links.links) has_file[link.row] = true;
  for (size_t row = 0; row < table.rows(); ++row) {
    if (has_file[row]) continue;
    intake.left_out.push_back({joined.place(number, row),
                               joined.is_wanted(number, row) ? "a row without a file" : filtered_out,
                               valid_text(table.cell(row, links.key))});
  }
  std::string used;
  for (size_t column = 0; column < table.header().size(); ++column)
    if (joined.layout().uses(number, column))
      used += (used.empty() ? "'" : ", '") + table.header()[column] + "'";
  intake.notes.push_back(
      links.links.empty()
          ? table.name() + " names no image."
          : valid_text(std::format("{}: '{}' {}. Columns used: {}.", table.name(), table.header()[links.key],
                                   links.way, used.empty() ? "none" : used)));
  if (joined.layout().patient && intake.patient_column.empty())
    intake.patient_column = column_name(joined, *joined.layout().patient, number);
}

void name_findings(const Layout& layout, const TableFindings& findings, Intake& intake) {
  for (const auto& [name, condition] : layout.rules) intake.findings.push_back(name);
  for (const size_t field : layout.findings) intake.findings.push_back(valid_text(layout.fields[field].name));
  for (const std::string& cell : std::exchange(intake.label_cells, {}))
    for (const std::string& name : findings.in_cell(cell)) intake.label_cells.insert(name);
  std::ranges::move(findings.notes(), std::back_inserter(intake.notes));
}

}  // namespace

void apply_label_tables(Intake& intake, const LabelOptions& options) {
  const std::vector<Entry> files = std::exchange(intake.entries, {});
  const JoinedTables joined(files, options);
  const Layout& layout = joined.layout();
  const bool gives_labels = layout.label || !layout.rules.empty() || !layout.findings.empty();
  const bool by_folders = !gives_labels && options.label.empty() && options.label_pattern.empty();
  if (by_folders && options.label_column.empty()) check_folders_name_classes(joined);
  for (size_t table = 0; table < joined.tables().size(); ++table) account_for(joined, table, intake);
  if (by_folders) intake.notes.emplace_back("The folders name the classes.");
  if (layout.label) {
    check_one_label_column(joined, *layout.label);
    joined.any_cell(*layout.label, [&](std::string_view cell) {
      intake.label_cells.insert(valid_text(trimmed(cell)));
      return false;
    });
  }
  if (!layout.patient && options.patient_column.empty()) intake.patient_hint = patient_column_hint(joined);
  intake.columns = kept_names(options);
  intake.entries.reserve(files.size());
  std::optional<TableFindings> findings;
  if (gives_labels && !options.findings.empty()) findings.emplace(joined, intake.label_cells);
  Labeller labeller(joined, intake, findings ? &*findings : nullptr);
  labeller.check_values();
  for (int file = 0; file < std::ssize(files); ++file) labeller.add(file);
  labeller.check_rules_matched();
  if (findings) name_findings(layout, *findings, intake);
}

void apply_dicom_tags(Intake& intake, const LabelOptions& options) {
  intake.columns = kept_names(options);
  const bool has_dicom =
      std::ranges::any_of(intake.entries, [](const Entry& entry) { return entry.dicom != nullptr; });
  for (const std::string& name : intake.columns)
    if (!has_dicom || !dicom_cell({}, name))
      throw InputError("--keep " + name + " needs --labels FILE; only sex and age can come from DICOM files");
  for (Entry& entry : intake.entries) {
    if (!entry.dicom) continue;
    entry.sample.view = view_named(valid_text(entry.dicom->view));
    for (const std::string& name : intake.columns)
      entry.sample.columns.push_back(*dicom_cell(*entry.dicom, name));
  }
}

}  // namespace consilium::data
