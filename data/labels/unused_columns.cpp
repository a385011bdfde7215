#include "data/labels/unused_columns.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <unordered_map>

#include "data/labels/folders.h"
#include "data/text/pattern.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// What an unused column holds in the rows that have an image.
struct Unused {
  std::string name;
  std::unordered_map<std::string_view, int> images;  // By value, without blank cells.
  size_t filled = 0;
  bool follows_folders = true;  // Each class folder has one value.
};

bool describes_image(const std::string& column) {
  static const Pattern words(
      "(?i)(?:^|[^a-z]|patient|study|image)(?:age|sex|gender|date|time|year|birth|modality|manufacturer|"
      "scanner|device|"
      "format|size|width|height|weight|rows|columns|spacing|offset|follow|visit|url|licen[cs]e|notes?|"
      "comments?)(?:[^a-z]|$)");
  return !words.find(column).empty();
}

void for_unused(const JoinedTables& joined, const std::function<void(const Unused&)>& visit) {
  for (size_t number = 0; number < joined.tables().size(); ++number) {
    const Table& table = joined.tables()[number];
    const Links& links = joined.links()[number];
    for (size_t column = 0; column < table.header().size(); ++column) {
      if (column == links.key || joined.layout().uses(number, column) ||
          describes_image(table.header()[column]))
        continue;
      Unused unused{valid_text(table.header()[column])};
      std::map<std::string_view, std::string_view> by_folder;
      for (const Link& link : links.links) {
        const std::string_view cell = table.cell(link.row, column);
        unused.follows_folders &=
            by_folder.try_emplace(joined.files()[link.file].label, cell).first->second == cell;
        if (cell.empty()) continue;
        ++unused.images[cell];
        ++unused.filled;
      }
      visit(unused);
    }
  }
}

bool holds_only(const Unused& column, const Pattern& values) {
  return std::ranges::all_of(column.images, [&](const auto& value) {
    return values.matches(value.first) || is_missing(value.first);
  });
}

}  // namespace

void check_folders_name_classes(const JoinedTables& joined) {
  const Pattern flags(R"((?i)-?[01](?:[.,]0+)?|true|false|yes|no)"),
      classes(R"(-?\d(?:[.,]0+)?|.*[^-\d.,].*)");
  std::string rules, column;
  int rule_count = 0;
  bool contradicted = false;
  for_unused(joined, [&](const Unused& unused) {
    // Lists of findings make many values.
    const bool is_few = unused.images.size() <= std::max<size_t>(2, unused.filled / 2);
    if (unused.filled == 0 || !is_few || !holds_only(unused, classes)) return;
    contradicted |= !unused.follows_folders;
    if (!holds_only(unused, flags) && column.empty()) column = unused.name;
    if (holds_only(unused, flags) && rule_count++ < 3)
      rules += std::format(" --class '{0}:{0}=1'", unused.name);
  });
  std::set<std::string_view> folders;
  for (const Entry& file : joined.files()) folders.insert(file.label);
  if (folders.size() > 1 && !contradicted && std::ranges::none_of(folders, names_batch)) return;
  throw InputError(std::format(
      "{}: no column has a usual name for labels, such as 'label'. Name it with --label-column{}, define "
      "classes with{}, "
      "or give all images one with --label.{}{}",
      joined.tables()[0].name(), column.empty() ? "" : " (perhaps '" + column + "')",
      rules.empty() ? " --class" : rules,
      rules.empty()
          ? ""
          : " If each column is a finding, of which an image may have several, give --findings all.",
      folders.size() > 1 ? std::format(" If folders such as '{}' are the classes, give --label-column none.",
                                       *folders.rbegin())
                         : ""));
}

std::string patient_column_hint(const JoinedTables& joined) {
  const Pattern like_id("(?i)pa[ct]|subj|pers|case|id|no|nr|num|code|key|name"), ids(R"([^,]*\d[^,]*)"),
      decimals(R"(.*\.\d*[1-9]\d*)");
  std::string best;
  std::pair<bool, double> best_score;
  for_unused(joined, [&](const Unused& unused) {
    // A patient has a few images, and some have more than one.
    const size_t values = unused.images.size();
    if (values < 3 || values == unused.filled || values * 30 < unused.filled || unused.name.empty()) return;
    const bool named = !like_id.find(unused.name).empty();
    if (holds_only(unused, decimals) || (!named && !holds_only(unused, ids))) return;
    if (const std::pair score(named, 1.0 * values / unused.filled); score > best_score)
      std::tie(best, best_score) = std::pair(unused.name, score);
  });
  return best.empty() ? ""
                      : std::format("If the column '{0}' holds them, give --patient-column '{0}'.", best);
}

}  // namespace consilium::data
