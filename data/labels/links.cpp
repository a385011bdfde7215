#include "data/labels/links.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "data/labels/file_finder.h"
#include "data/labels/group_finder.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

using By = GroupFinder::By;

// What a column may name, in the order in which columns are tried.
enum class Kind {
  image,
  id_of_file,  // "id" may name anything, or only number the rows.
  study,
  id_of_group,
  patient_in_one_row,
  shared,  // Any other column that a linked table has too.
  patient,
  patient_as_file,  // Beside a study that is not found, a patient's other films must not take its label.
};

struct Key {
  Kind kind;
  size_t column;
};

bool is_patient(Kind kind) { return kind == Kind::patient || kind == Kind::patient_in_one_row; }

std::vector<By> ways_for(Kind kind) {
  if (kind == Kind::id_of_file) return {By::stem, By::uid};
  if (kind == Kind::shared || kind == Kind::patient_as_file) return {};
  return {By::stem, is_patient(kind) ? By::patient_tag : By::uid, By::folder, By::folder_number,
          By::name_start};
}

const char* way_text(By by) {
  if (by == By::uid || by == By::patient_tag) return "names DICOM tags";
  return by == By::stem         ? "names files"
         : by == By::name_start ? "starts the names of files"
                                : "names folders";
}

std::string joined_key(const Table& table, size_t row, std::span<const size_t> columns) {
  std::string key = id_key(table.cell(row, columns[0]));
  if (key.empty()) return "";
  for (const size_t column : columns.subspan(1)) key += '\0' + id_key(table.cell(row, column));
  return key;
}

bool is_unique(const Table& table, size_t column) {
  std::unordered_set<std::string_view> seen;
  for (size_t row = 0; row < table.rows(); ++row)
    if (const auto cell = table.cell(row, column); !cell.empty() && !seen.insert(cell).second) return false;
  return true;
}

// Columns that describe an image, and those that number a table's rows, do not say which image it is.
bool can_identify(const std::string& name) {
  const std::string key = spelling_key(name);
  if (key.empty() || key == "index" || key == "no" || key == "#" || key.starts_with("unnamed")) return false;
  return std::ranges::none_of(std::array{"label", "view", "split", "sex", "age"},
                              [&](const char* role) { return is_usual_name(name, role); });
}

std::vector<Key> keys_of(const Table& table, const LabelOptions& options) {
  const Column patient = table.column("patient", options.patient_column), study = table.column("study");
  const auto patient_kind = [&] {
    return is_unique(table, *patient) ? Kind::patient_in_one_row : Kind::patient;
  };
  if (const Column named =
          options.image_column.empty() ? Column() : table.column("image", options.image_column))
    return {{named == patient ? patient_kind() : named == study ? Kind::study : Kind::image, *named}};
  std::vector<Key> keys;
  if (const Column image = table.column("image")) {
    const std::string name = spelling_key(table.header()[*image]);
    if (name == "id" || name == "name")
      keys = {{Kind::id_of_file, *image}, {Kind::id_of_group, *image}};
    else if (name != "patientid")
      return {{Kind::image, *image}};
    else if (!patient)
      keys = {{Kind::patient_as_file, *image}};
  }
  if (study) keys.push_back({Kind::study, *study});
  if (patient) keys.push_back({study ? Kind::patient_as_file : patient_kind(), *patient});
  for (size_t column = 0; column < table.header().size() && !study; ++column)
    if (column != patient && can_identify(table.header()[column])) keys.push_back({Kind::shared, column});
  return keys;
}

// One way to link a table.
struct Attempt {
  Links found;
  size_t rows = 0, files = 0;  // How many have a link.
  std::string doubt;           // The message for a row that could mean several files.

  void add(const Table& table, int file, size_t row) {
    if (found.links.size() == 10 * max_rows)
      throw table.error(row, "each row names too many images; name another column with --image-column");
    found.links.push_back({file, static_cast<int>(row)});
  }

  Attempt finished(const Table& table) && {
    std::vector<Link>& links = found.links;
    std::ranges::sort(links);
    links.erase(std::unique(links.begin(), links.end()), links.end());
    std::vector<bool> linked(table.rows());
    for (size_t i = 0; i < links.size(); ++i) {
      files += i == 0 || links[i].file != links[i - 1].file ? 1 : 0;
      linked[links[i].row] = true;
    }
    rows = std::count(linked.begin(), linked.end(), true);
    return std::move(*this);
  }
};

class Linker {
 public:
  Linker(std::span<const Table> tables, std::span<const Entry> files, const LabelOptions& options,
         const std::function<bool(size_t, size_t)>& is_wanted)
      : tables_(tables),
        files_(files),
        options_(options),
        is_wanted_(is_wanted),
        finder_(files),
        links_(tables.size()),
        doubts_(tables.size()) {
    for (const Table& table : tables) keys_.push_back(keys_of(table, options));
  }

  std::vector<Links> link() && {
    // Each table that is linked may lead a finer column of another one to the files.
    for (int kind = 0; kind <= static_cast<int>(Kind::patient_as_file);)
      kind = link_by(static_cast<Kind>(kind)) ? 0 : kind + 1;
    for (size_t table = 0; table < tables_.size(); ++table) check(table);
    return std::move(links_);
  }

 private:
  bool link_by(Kind kind) {
    bool progress = false;
    for (size_t table = 0; table < tables_.size(); ++table)
      for (const Key& key : keys_[table]) {
        if (key.kind != kind || !links_[table].links.empty()) continue;
        const bool may_join = kind != Kind::image && kind != Kind::patient_as_file;
        Attempt attempt = may_join ? by_other_tables(table, key) : Attempt();
        if (attempt.rows == 0 && kind != Kind::shared) attempt = directly(table, key);
        if (attempt.rows == 0 && kind == Kind::image) attempt = by_other_tables(table, key);
        links_[table] = std::move(attempt.found);
        links_[table].key = key.column;
        progress |= attempt.rows > 0;
      }
    return progress;
  }

  // The way that finds the most rows.
  Attempt directly(size_t table, const Key& key) {
    const bool names_one = key.kind == Kind::image || key.kind == Kind::id_of_file;
    Attempt best = by_path(table, key);
    if (names_one && !best.doubt.empty()) throw InputError(best.doubt);
    if (!best.doubt.empty()) doubts_[table] = best.doubt;
    bool found_groups = false;
    for (const By by : ways_for(key.kind)) {
      if ((best.rows == tables_[table].rows() && names_one) || best.files == files_.size()) break;
      if (by == By::name_start && found_groups) break;
      Attempt other = by_group(table, key, by, true);
      if (other.rows == 0) other = by_group(table, key, by, false);
      if (doubts_[table].empty()) doubts_[table] = other.doubt;
      if (std::pair(other.rows, names_one ? 0 : other.files) <= std::pair(best.rows, best.files)) continue;
      best = std::move(other);
      found_groups = by != By::stem;
    }
    return best;
  }

  // The names of folders that a row's image may lie in.
  auto parents_in(const Table& table) const {
    return
        [&table, source = table.column("source", options_.source_column),
         patient = table.column("patient", options_.patient_column),
         split = table.column("split", options_.split_column),
         own = fs::absolute(table.file()).lexically_normal().parent_path().filename().string()](size_t row) {
          return std::array{table.cell(row, source), table.cell(row, patient), table.cell(row, split),
                            std::string_view(own)};
        };
  }

  Attempt in_doubt(size_t table, size_t row, const Key& key, int one, int other) const {
    const auto cause = std::format("'{}' could be {} or {}; give more of its path",
                                   valid_text(tables_[table].cell(row, key.column)), files_[one].sample.id,
                                   files_[other].sample.id);
    return {.doubt = tables_[table].error(row, cause).what()};
  }

  Attempt by_path(size_t number, const Key& key) const {
    const Table& table = tables_[number];
    const auto parents = parents_in(table);
    const std::string split = table.split_by_name();
    const auto is_elsewhere = [&](int file) { return files_[file].sample.split != split; };
    Attempt attempt{{.way = "names files"}};
    std::vector<bool> loose(table.rows()), contested(files_.size());
    std::vector<std::string_view> first_written(files_.size());
    for (size_t row = 0; row < table.rows(); ++row) {
      const std::string_view written = table.cell(row, key.column);
      auto [found, is_loose] = finder_.find(trimmed(written), parents(row));
      if (!split.empty() && !std::ranges::all_of(found, is_elsewhere)) std::erase_if(found, is_elsewhere);
      if (found.size() > 1 && is_wanted_(number, row)) return in_doubt(number, row, key, found[0], found[1]);
      if (found.size() != 1) continue;
      if (first_written[found[0]].empty()) first_written[found[0]] = written;
      if (first_written[found[0]] != written) contested[found[0]] = true;
      loose[row] = is_loose;
      attempt.add(table, found[0], row);
    }
    // A loose match counts only if no other path in the table leads to that file.
    std::erase_if(attempt.found.links,
                  [&](const Link& link) { return loose[link.row] && contested[link.file]; });
    return std::move(attempt).finished(table);
  }

  // Where a study's folder lies in its patient's, "study1" of a patient who is missing is not another's.
  Attempt by_group(size_t number, const Key& key, By by, bool below_patient) {
    const Table& table = tables_[number];
    const Column patient = table.column("patient", options_.patient_column);
    const bool by_folder = by == By::folder || by == By::folder_number;
    if (below_patient && (!by_folder || !patient || patient == key.column)) return {};
    const GroupFinder& finder = group_finders_.try_emplace(by, files_, by).first->second;
    const auto parents = parents_in(table);
    Attempt attempt{{.way = way_text(by)}};
    for (size_t row = 0; row < table.rows(); ++row) {
      const std::string cell(table.cell(row, key.column));
      if (cell.empty()) continue;
      const auto groups = finder.find(
          below_patient ? std::string(table.cell(row, patient)) + '/' + cell : cell, parents(row));
      // A patient may well have a folder in each class.
      if (!groups.empty() && groups.front().place != groups.back().place &&
          (!is_patient(key.kind) || by == By::stem)) {
        if (is_wanted_(number, row))
          return in_doubt(number, row, key, groups.front().first, groups.back().first);
        continue;
      }
      for (const GroupFinder::Group& group : groups)
        for (int file = group.first; file < group.end; ++file) attempt.add(table, file, row);
    }
    return std::move(attempt).finished(table);
  }

  Column counterpart(const Table& table, size_t column, const Table& other) const {
    if (column == table.column("patient", options_.patient_column))
      return other.column("patient", options_.patient_column);
    return find_spelling(other.header(), table.header()[column]);
  }

  // The columns of two tables that must agree, or none. A key that repeats, such as "study1", needs the
  // others.
  std::array<std::vector<size_t>, 2> join_columns(size_t number, const Key& key, size_t linked) const {
    const Table &table = tables_[number], &other = tables_[linked];
    const Column theirs = counterpart(table, key.column, other);
    if (!theirs || *theirs == links_[linked].key || table.header() == other.header()) return {};
    std::array<std::vector<size_t>, 2> columns = {{{key.column}, {*theirs}}};
    if (is_unique(table, key.column)) return columns;
    if (key.kind == Kind::shared && !is_unique(other, *theirs)) return {};
    for (size_t column = 0; column < table.header().size(); ++column) {
      const Column match = counterpart(table, column, other);
      if (column == key.column || !match || !can_identify(table.header()[column])) continue;
      columns[0].push_back(column);
      columns[1].push_back(*match);
    }
    return columns;
  }

  Attempt by_other_tables(size_t number, const Key& key) const {
    const Table& table = tables_[number];
    Attempt attempt;
    for (size_t linked = 0; linked < tables_.size(); ++linked) {
      if (links_[linked].links.empty()) continue;
      const auto [ours, theirs] = join_columns(number, key, linked);
      if (ours.empty()) continue;
      std::unordered_map<std::string, std::vector<int>> rows;
      for (size_t row = 0; row < table.rows(); ++row) rows[joined_key(table, row, ours)].push_back(row);
      rows.erase("");
      for (const Link& link : links_[linked].links)
        if (const auto found = rows.find(joined_key(tables_[linked], link.row, theirs)); found != rows.end())
          for (const int row : found->second) attempt.add(table, link.file, row);
      if (attempt.found.way.empty()) attempt.found.way = "joins it to " + tables_[linked].name();
    }
    return std::move(attempt).finished(table);
  }

  void check(size_t number) const {
    const Table& table = tables_[number];
    if (!links_[number].links.empty()) return;
    if (!doubts_[number].empty()) throw InputError(doubts_[number]);
    for (size_t other = 0; other < tables_.size(); ++other)
      if (tables_[other].file() == table.file() && !links_[other].links.empty()) return;
    if (std::ranges::count(keys_[number], Kind::shared, &Key::kind) == std::ssize(keys_[number]))
      throw InputError(
          table.name() + ": no column has a usual name for images, such as 'path'" +
          (tables_.size() > 1 ? ", or holds the ids of another table" : "") +
          ". Name it with --image-column, or name the columns of a table without a header, as in "
          "--header patient,image,label");
    throw InputError(
        std::format("{}: no row names an image, such as {}, in the column '{}'; see --image-column",
                    table.name(), files_[0].sample.id, valid_text(table.header()[keys_[number][0].column])));
  }

  std::span<const Table> tables_;
  std::span<const Entry> files_;
  const LabelOptions& options_;
  const std::function<bool(size_t, size_t)>& is_wanted_;
  FileFinder finder_;
  std::map<By, GroupFinder> group_finders_;
  std::vector<std::vector<Key>> keys_;  // These three: for each table.
  std::vector<Links> links_;
  std::vector<std::string> doubts_;
};

}  // namespace

std::vector<Links> link_tables(std::span<const Table> tables, std::span<const Entry> files,
                               const LabelOptions& options,
                               const std::function<bool(size_t, size_t)>& is_wanted) {
  return Linker(tables, files, options, is_wanted).link();
}

}  // namespace consilium::data
