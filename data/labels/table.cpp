#include "data/labels/table.h"

#include <algorithm>
#include <format>
#include <set>
#include <unordered_map>
#include <utility>

#include "base/csv.h"
#include "data/labels/file_finder.h"
#include "data/labels/layout.h"
#include "data/labels/patient.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// A row with its file.
struct Match {
  int file = 0;
  bool loose = false;
  std::string written;  // The row's image cell.
  size_t line = 0;
  const char* reason = nullptr;  // For leaving it out.
  Entry entry;
};

class LabelRows {
 public:
  explicit LabelRows(const LabelOptions& options)
      : options_(options), table_(options.file, [&](CsvReader::Row row) { return is_header(row, options); }) {
    if (!options.header.empty()) table_.name_columns(split_at(options.header, ','));
    layout_ = layout_of(table_.header(), options);
  }

  bool has_labels() const { return layout_.label || !layout_.rules.empty() || !options_.label.empty(); }

  // LabelRows without a file go to `left_out`.
  std::vector<Match> match(const std::vector<Entry>& files, std::vector<LeftOut>& left_out) {
    const FileFinder finder(files);
    std::vector<Match> matches;
    for (size_t count = 1; table_.next(); ++count) {
      if (count > max_rows) throw table_.error(std::format("the limit is {} rows", max_rows));
      const std::string written = trimmed(table_[layout_.image]);
      const auto [found, loose] =
          finder.find(written, std::array{cell(layout_.source), cell(layout_.patient), cell(layout_.split)});
      const bool wanted =
          std::ranges::all_of(layout_.filters, [&](const auto& test) { return test.holds(table_.row()); });
      if (found.size() > 1 && wanted)
        throw table_.error(std::format("'{}' could be {} or {}; give more of its path", written,
                                       files[found[0]].sample.id, files[found[1]].sample.id));
      if (found.size() != 1) {
        left_out.push_back({std::format("line {}", table_.line()),
                            wanted ? "a row without a file" : filtered_out, valid_text(written)});
        continue;
      }
      Match& match =
          matches.emplace_back(found[0], loose, written, table_.line(), filtered_out, files[found[0]]);
      if (wanted) match.reason = describe(match.entry);
    }
    return matches;
  }

 private:
  std::string_view cell(Column column) const { return column ? table_[*column] : ""; }

  std::string text(Column column) const {
    std::string value = trimmed(cell(column));
    if (valid_text(value) != value)
      throw table_.error("'" + valid_text(value) + "' is not UTF-8; save the table as 'CSV UTF-8'");
    return is_missing(value) ? "" : value;
  }

  // A patient's hash tells Zürich from ZÜRICH, which would put one patient on two sides of a split.
  const std::string& first_spelling(std::string_view name) {
    return spellings_.try_emplace(spelling_key(name), name).first->second;
  }

  // Fills in the entry, and returns the reason to leave it out, if any.
  const char* describe(Entry& entry) {
    Sample& sample = entry.sample;
    // A column called "dataset" holds the source in some tables and the split in others.
    const std::string source = text(layout_.source), split = text(layout_.split);
    const bool names_source = !source.empty() && split_named(source).empty();
    if (names_source) sample.source = source;
    if (!names_source && !source.empty()) sample.split = split_named(source);
    if (layout_.split) sample.split = split_named(split);
    if (!split.empty() && sample.split.empty())
      throw table_.error("the split '" + split +
                         "' is not train, validation or test; --split-column none ignores the column");
    if (layout_.patient)
      sample.patient = patient_hash(first_spelling(names_source ? source : entry.set),
                                    first_spelling(cell(layout_.patient)));
    sample.view = view_named(text(layout_.view));
    for (const size_t column : layout_.kept) sample.columns.push_back(text(column));
    if (!layout_.rules.empty()) return classify(entry);
    if (layout_.label && options_.label.empty()) entry.label = text(layout_.label);
    return entry.label.empty() ? "no label" : nullptr;
  }

  const char* classify(Entry& entry) const {
    std::set<std::string> classes;
    for (const auto& [name, condition] : layout_.rules)
      if (condition.holds(table_.row())) classes.insert(name);
    if (classes.size() != 1) return classes.empty() ? "matches no class" : "matches several classes";
    entry.label = *classes.begin();
    return nullptr;
  }

  const LabelOptions& options_;
  CsvReader table_;
  Layout layout_;
  std::unordered_map<std::string, std::string> spellings_;
};

// A loose match counts only if no other path in the table leads to that file.
void drop_doubtful(std::vector<Match>& matches, size_t files) {
  std::vector<const Match*> first(files);
  std::vector<bool> contested(files);
  for (const Match& match : matches) {
    if (first[match.file] == nullptr) first[match.file] = &match;
    if (first[match.file]->written != match.written) contested[match.file] = true;
  }
  for (Match& match : matches)
    if (match.loose && contested[match.file]) match.reason = "a row without a file";
}

void check_folders_name_classes(const Intake& intake, const LabelOptions& options) {
  const auto differ = [](const Entry& a, const Entry& b) { return a.label != b.label; };
  if (std::ranges::adjacent_find(intake.entries, differ) == intake.entries.end())
    throw InputError(options.file +
                     ": no column has a usual name for labels, such as 'label'. Name it with "
                     "--label-column, define classes with --class, or give all images one with --label");
}

}  // namespace

void apply_label_table(Intake& intake, const LabelOptions& options) {
  LabelRows rows(options);
  if (!rows.has_labels()) check_folders_name_classes(intake, options);
  const std::vector<Entry> files = std::exchange(intake.entries, {});
  std::vector<Match> matches = rows.match(files, intake.left_out);
  if (matches.empty())
    throw InputError(options.file + ": no row names an image, such as " + files[0].sample.id +
                     "; see --image-column");
  drop_doubtful(matches, files.size());
  intake.columns = kept_names(options);
  std::vector<bool> has_row(files.size());
  std::set<std::tuple<int, std::string, std::string, std::string>> seen;
  for (Match& match : matches) {
    const Sample& sample = match.entry.sample;
    has_row[match.file] = true;
    if (match.reason != nullptr)
      intake.left_out.push_back(
          {std::format("line {}", match.line), match.reason, valid_text(match.written)});
    else if (seen.emplace(match.file, match.entry.label, sample.split, sample.patient).second)
      intake.entries.push_back(std::move(match.entry));
  }
  for (size_t file = 0; file < files.size(); ++file)
    if (!has_row[file]) intake.left_out.push_back({files[file].sample.id, "a file without a row"});
}

}  // namespace consilium::data
