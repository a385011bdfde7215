#include "run/selection.h"

#include <algorithm>
#include <format>
#include <map>
#include <regex>
#include <set>
#include <sstream>

#include "base/csv.h"
#include "data/text/spelling.h"

namespace consilium::run {
namespace {

constexpr int already_left_out = -1;

/// Finds rows by the names that people give images.
class ImageNames {
 public:
  explicit ImageNames(const data::Index& index) : index_(index) {
    for (int row = 0; row < std::ssize(index.samples); ++row) add(index.samples[row].id, row);
    for (const data::Duplicate& pair : index.duplicates) {
      if (pair.identical && by_id_.contains(pair.first)) add(pair.second, by_id_.at(pair.first));
    }
    for (const data::LeftOut& item : index.left_out) add(item.item, already_left_out);
  }

  bool knows(const std::string& name) const { return by_ending_.contains(name); }

  int row_of(const std::string& name, const std::string& where) const {
    if (by_id_.contains(name)) return by_id_.at(name);
    if (!knows(name)) {
      throw InputError(std::format("{}: the data has no image '{}'; its ids look like '{}'", where, name,
                                   index_.samples.front().id));
    }
    std::set<int> rows = by_ending_.at(name);
    if (rows.size() > 1) rows.erase(already_left_out);
    if (rows.size() == 1) return *rows.begin();
    throw InputError(std::format("{}: '{}' fits {} images; give the whole id, such as '{}'", where, name,
                                 rows.size(), index_.samples[*rows.begin()].id));
  }

 private:
  void add(const std::string& id, int row) {
    by_id_.try_emplace(id, row);
    for (std::string ending = id;; ending.erase(0, ending.find('/') + 1)) {
      by_ending_[ending].insert(row);
      by_ending_[fs::path(ending).replace_extension().string()].insert(row);
      if (ending.find('/') == std::string::npos) return;
    }
  }

  const data::Index& index_;
  std::map<std::string, int> by_id_;
  std::map<std::string, std::set<int>> by_ending_;
};

/// A line's name: the whole line or else, as a spreadsheet saves it, its first cell.
std::string name_on(const std::string& line, const ImageNames& names) {
  if (names.knows(line)) return line;
  if (line.starts_with('"')) return line.substr(1, line.find('"', 1) - 1);
  return data::trimmed(line.substr(0, line.find_first_of(",;\t")));
}

/// A column's heading, if one stands before the first image, with any titles above it.
size_t lines_of_heading(const std::vector<std::string>& listed, const ImageNames& names) {
  const std::regex heading("(image|file)?[ _-]?(id|name|path)?s?", std::regex::icase);
  for (size_t line = 0; line < listed.size() && !names.knows(listed[line]); ++line) {
    if (!listed[line].empty() && std::regex_match(listed[line], heading)) return line + 1;
  }
  return 0;
}

/// One name a line. Names may hold blanks and commas, so this is no table for CsvReader.
std::set<int> listed_rows(const fs::path& path, const ImageNames& names) {
  std::string text = std::regex_replace(read_file(path), std::regex("\r\n?"), "\n");
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::istringstream lines(text);
  std::vector<std::string> listed;
  for (std::string line; std::getline(lines, line);) listed.push_back(name_on(data::trimmed(line), names));

  std::set<int> rows;
  for (size_t line = lines_of_heading(listed, names); line < listed.size(); ++line) {
    const std::string& name = listed[line];
    if (name.empty() || (name.starts_with('#') && !names.knows(name))) continue;
    rows.insert(names.row_of(name, std::format("{}, line {}", path.string(), line + 1)));
  }
  return rows;
}

void exclude_views(const study::Selection& selection, const data::Index& index, std::set<int>& rows,
                   std::vector<std::string>& notes) {
  int other = 0, unknown = 0;
  for (int row = 0; row < std::ssize(index.samples); ++row) {
    const std::string& view = index.samples[row].view;
    const auto is_it = [&](const std::string& wanted) { return same_name(wanted, view); };
    unknown += view.empty();
    if (view.empty() || std::ranges::any_of(selection.views, is_it)) continue;
    ++other;
    rows.insert(row);
  }
  if (other > 0) notes.push_back(std::format("{} images of other views were left out.", other));
  if (unknown > 0) notes.push_back(std::format("{} images state no view and were kept.", unknown));
}

}  // namespace

std::vector<int> excluded_rows(const study::Selection& selection, const data::Index& index,
                               std::vector<std::string>& notes) {
  std::set<int> rows;
  if (!selection.exclude.empty() || !selection.exclude_from.empty()) {
    const ImageNames names(index);
    for (const std::string& name : selection.exclude) rows.insert(names.row_of(name, "data.exclude"));
    if (!selection.exclude_from.empty()) rows.merge(listed_rows(selection.exclude_from, names));
    rows.erase(already_left_out);
    notes.push_back(std::format("{} listed images were left out.", rows.size()));
  }
  if (!selection.views.empty()) exclude_views(selection, index, rows, notes);
  return {rows.begin(), rows.end()};
}

}  // namespace consilium::run
