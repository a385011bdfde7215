#include "data/labels/table.h"

#include <algorithm>
#include <cctype>
#include <format>
#include <set>

#include "data/files/unpack.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

std::string name_of(const std::string& file, const std::string& part) {
  return valid_text(part.empty() ? file : file + " (" + part + ")");
}

bool names_images(const std::vector<std::string>& header, const LabelOptions& options) {
  return find_column(header, options.image_column.empty() ? "image" : options.image_column).has_value();
}

// Whether a leading row names the columns, and is no title.
bool is_header(CsvReader::Row row, const LabelOptions& options) {
  if (!options.header.empty()) return true;
  const std::vector<std::string> names(row.begin(), row.end());
  const bool is_title = std::ranges::count(names, "") + 1 >= std::ssize(names);
  return !is_title && names_images(names, options);
}

bool has_key(const std::vector<std::string>& header, const LabelOptions& options) {
  return names_images(header, options) || find_column(header, "image") || find_column(header, "study") ||
         find_column(header, options.patient_column.empty() ? "patient" : options.patient_column);
}

void name_columns(CsvReader& reader, const LabelOptions& options) {
  if (!options.header.empty())
    reader.name_columns(split_at(options.header, ','));
  else if (reader.header().size() == 1 && !has_key(reader.header(), options))
    reader.name_columns({"image"});
}

void read_file_of_tables(std::vector<Table>& tables, const std::string& file, const LabelOptions& options) {
  const auto test = [&](CsvReader::Row row) { return is_header(row, options); };
  const std::vector<TableText> parts = unpack_tables(file);
  if (parts.empty()) {
    CsvReader reader(file, test);
    name_columns(reader, options);
    tables.emplace_back(reader, file, "");
    return;
  }
  const size_t before = tables.size();
  for (const TableText& part : parts) {
    const std::string name = parts.size() > 1 ? part.name : "";
    CsvReader reader(name_of(file, name), part.text, test);
    // A sheet of notes may be no table at all.
    const bool is_last_hope = &part == &parts.back() && tables.size() == before;
    if (options.header.empty() && !has_key(reader.header(), options) && !is_last_hope) continue;
    name_columns(reader, options);
    tables.emplace_back(reader, file, name);
  }
}

// NIH's "train_val_list" is for training. "train_test_split" is both, and so neither.
std::string split_in(std::string name) {
  for (char& letter : name)
    if (std::isalpha(static_cast<unsigned char>(letter)) == 0) letter = ' ';
  std::set<std::string> splits;
  for (const std::string& word : split_at(name, ' '))
    splits.insert(ascii_key(word) == "trainval" ? "train" : split_named(word));
  splits.erase("");
  if (splits.contains("train")) splits.erase("validation");
  return splits.size() == 1 ? *splits.begin() : "";
}

// A lone "train.csv" gives no split, since a set of folds is cut from it.
void add_split_columns(std::vector<Table>& tables, const LabelOptions& options) {
  if (!options.split_column.empty()) return;
  std::set<std::string> splits;
  for (const Table& table : tables) {
    if (table.column("split")) return;
    splits.insert(table.split_by_name());
  }
  splits.erase("");
  for (Table& table : tables) {
    const bool is_list = tables.size() > 1 && table.header().size() == 1;
    if (!table.split_by_name().empty() && (splits.size() > 1 || is_list)) table.add_split_column();
  }
}

bool holds_splits(const Table& table, size_t column) {
  bool any = false;
  for (size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, column).empty()) continue;
    const bool is_split = !split_named(table.cell(row, column)).empty();
    if (!is_split && !is_missing(table.cell(row, column))) return false;
    any |= is_split;
  }
  return any;
}

}  // namespace

Table::Table(CsvReader& reader, std::string file, std::string part)
    : file_(std::move(file)), part_(std::move(part)), header_(reader.header()), width_(header_.size()) {
  // So that no cell, however empty, is a null view.
  text_.reserve(1);
  while (reader.next()) {
    if (rows() == max_rows) throw reader.error(std::format("the limit is {} rows", max_rows));
    for (const std::string_view cell : reader.row()) {
      text_.insert(text_.end(), cell.begin(), cell.end());
      starts_.push_back(text_.size());
    }
    if (text_.size() + starts_.size() > max_table_bytes) throw reader.error("the limit for a table is 1 GiB");
    lines_.push_back(reader.line());
  }
}

std::string Table::name() const { return name_of(file_, part_); }

std::string_view Table::cell(size_t row, size_t column) const {
  if (column == width_) return split_;
  const size_t at = row * width_ + column;
  return {text_.data() + starts_[at], starts_[at + 1] - starts_[at]};
}

std::optional<size_t> Table::row_of(std::string_view cell) const {
  if (std::less()(cell.data(), text_.data()) || !std::less()(cell.data(), text_.data() + text_.size()))
    return {};
  return (std::ranges::upper_bound(starts_, cell.data() - text_.data()) - starts_.begin() - 1) / width_;
}

InputError Table::error(size_t row, std::string_view cause) const {
  return InputError(std::format("{}, line {}: {}", name(), line(row), cause));
}

Column Table::column(const std::string& role, const std::string& option) const {
  if (option == "none") return {};
  const Column found = find_column(header_, option.empty() ? role : option);
  if (found && std::ranges::count(header_, header_[*found]) > 1)
    throw InputError(name() + ": two columns are named '" + header_[*found] + "'; rename one");
  if (found || !option.empty() || role != "split") return found;
  for (size_t column = 0; column < width_; ++column)
    if (!is_usual_name(header_[column], "label") && holds_splits(*this, column)) return column;
  return {};
}

std::string Table::split_by_name() const {
  const fs::path path = fs::absolute(file_).lexically_normal();
  for (const std::string& name : {part_, path.filename().string()})
    if (std::string split = split_in(name); !split.empty()) return split;
  return split_named(path.parent_path().filename().string());
}

void Table::add_split_column() {
  split_ = split_by_name();
  header_.emplace_back("split");
}

std::vector<Table> read_tables(const LabelOptions& options) {
  std::vector<Table> tables;
  for (const std::string& file : options.files) read_file_of_tables(tables, file, options);
  add_split_columns(tables, options);
  return tables;
}

}  // namespace consilium::data
