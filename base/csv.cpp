#include "base/csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

namespace consilium {
namespace {

// How many rows are looked at to find the separator and the header.
constexpr size_t leading_rows = 100;

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

// The width of a row without its trailing empty cells.
size_t filled_width(CsvReader::Row row) {
  size_t width = row.size();
  while (width > 0 && row[width - 1].empty()) --width;
  return width;
}

// Passing over apostrophes makes adding one reversible.
bool needs_apostrophe(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && text.find_first_of("=+-@") == first && !parse_number(text);
}

std::string quoted_cell(std::string_view text) {
  const bool padded = !text.empty() && (is_blank(text.front()) || is_blank(text.back()));
  if (!padded && text.find_first_of(",;\t\"\r\n") == std::string_view::npos) return std::string(text);
  std::string cell = "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

std::string join_row(const std::vector<std::string>& cells, std::string (*quote)(std::string_view)) {
  std::string row;
  for (size_t i = 0; i < cells.size(); ++i) row += (i > 0 ? "," : "") + quote(cells[i]);
  return row;
}

}  // namespace

CsvReader::CsvReader(const fs::path& path, const std::function<bool(Row)>& is_header)
    : path_(path), file_(std::in_place, path), text_(file_->bytes()) {
  find_header(is_header);
}

CsvReader::CsvReader(fs::path name, std::string_view text, const std::function<bool(Row)>& is_header)
    : path_(std::move(name)), text_(text) {
  find_header(is_header);
}

void CsvReader::find_header(const std::function<bool(Row)>& is_header) {
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  if (text_.substr(0, 1024).find('\0') != std::string_view::npos)
    throw InputError(path_.string() + " is UTF-16 or a workbook, not plain text; save it as 'CSV UTF-8'");
  const size_t width = choose_separator();
  const auto is_wide = [&](Row row) { return filled_width(row) >= width; };
  if (!(is_header && seek_row(is_header)) && !seek_row(is_wide))
    throw InputError(path_.string() + " holds no table");
  header_.assign(cells_.begin(), cells_.end());
}

void CsvReader::read_header_as_row() { at_ = row_start_; }

void CsvReader::name_columns(std::vector<std::string> names) {
  header_ = std::move(names);
  read_header_as_row();
}

std::optional<size_t> CsvReader::find(std::string_view name) const {
  const auto found = std::ranges::find_if(header_, [&](const auto& cell) { return same_name(cell, name); });
  if (found == header_.end()) return {};
  return found - header_.begin();
}

size_t CsvReader::column(std::string_view name) const {
  if (const auto found = find(name)) return *found;
  throw InputError(path_.string() + ": " + unknown_name("column", name, header_).what());
}

bool CsvReader::next() {
  if (!read_filled_record()) return false;
  if (cells_.size() > header_.size() && filled_width(cells_) > header_.size())
    throw error("the row has " + std::to_string(filled_width(cells_)) + " cells and the header " +
                std::to_string(header_.size()) + "; put a cell that holds the separator in quotes");
  cells_.resize(header_.size());
  return true;
}

double CsvReader::number(size_t column) const {
  if (const auto value = parse_number(cells_[column])) return *value;
  std::string pointed(cells_[column]);
  std::ranges::replace(pointed, ',', '.');
  if (const auto value = parse_number(pointed)) return *value;
  throw error("'" + std::string(cells_[column]) + "' in column '" + header_[column] + "' is not a number");
}

InputError CsvReader::error(std::string_view cause) const {
  return InputError(path_.string() + ", line " + std::to_string(line()) + ": " + std::string(cause));
}

bool CsvReader::read_record() {
  if (at_.offset >= text_.size()) return false;
  row_start_ = at_;
  cells_.clear();
  unescaped_.clear();
  for (bool more = true; more;) {
    skip_blanks();
    const bool quoted = at_.offset < text_.size() && text_[at_.offset] == '"';
    std::string_view& cell = cells_.emplace_back(quoted ? read_quoted() : read_plain());
    if (cell.starts_with('\'') && needs_apostrophe(cell)) cell.remove_prefix(1);
    if (at_.offset == text_.size()) break;
    more = !ends_line(text_[at_.offset++]);
  }
  if (text_.substr(at_.offset - 1).starts_with("\r\n")) ++at_.offset;
  ++at_.line;
  return true;
}

bool CsvReader::read_filled_record() {
  while (read_record())
    if (filled_width(cells_) > 0) return true;
  return false;
}

void CsvReader::skip_blanks() {
  while (at_.offset < text_.size() && is_blank(text_[at_.offset]) &&
         !(separator_ == '\t' && text_[at_.offset] == '\t'))
    ++at_.offset;
}

std::string_view CsvReader::read_plain() {
  const auto rest = text_.substr(at_.offset);
  const auto ends_cell = [separator = separator_](char letter) {
    return letter == separator || ends_line(letter) || (separator == ' ' && letter == '\t');
  };
  auto cell = rest.substr(0, std::ranges::find_if(rest, ends_cell) - rest.begin());
  at_.offset += cell.size();
  while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
  return cell;
}

std::string_view CsvReader::read_quoted() {
  const size_t start = at_.offset + 1;
  size_t end = text_.find('"', start);
  while (end != std::string_view::npos && text_.substr(end).starts_with("\"\""))
    end = text_.find('"', end + 2);
  if (end == std::string_view::npos) throw error("a quote is opened and never closed");
  const auto inside = text_.substr(start, end - start);
  at_.offset = end + 1;
  const auto tail = separator_ == ' ' ? std::string_view() : read_plain();
  const auto breaks = std::ranges::count(inside, '\n');
  // A stray quote would otherwise swallow the rows up to the next quoted cell.
  if (breaks > 0 && !tail.empty()) throw error("a quote is opened and not closed at the end of its cell");
  at_.line += breaks;
  if (tail.empty() && inside.find('"') == std::string_view::npos) return inside;
  std::string& cell = unescaped_.emplace_back();
  for (size_t i = 0; i < inside.size(); i += inside[i] == '"' ? 2 : 1) cell += inside[i];
  return cell += tail;
}

// How many leading rows this separator splits, and their commonest width.
CsvReader::Shape CsvReader::commonest_shape(char separator) {
  separator_ = separator;
  at_ = {};
  std::map<size_t, size_t> rows_of_width;
  size_t split_rows = 0;
  try {
    for (size_t i = 0; i < leading_rows && read_filled_record(); ++i) {
      if (filled_width(cells_) > 1) ++rows_of_width[filled_width(cells_)];
      split_rows += cells_.size() > 1 ? 1 : 0;
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): next() reports it if this separator wins.
  }
  Shape shape{split_rows, 1};
  size_t most = 0;
  for (const auto& [width, rows] : rows_of_width)
    if (rows >= most) std::tie(most, shape.width) = std::pair(rows, width);
  return shape;
}

// Takes the separator that splits the most rows, and returns the table's width.
size_t CsvReader::choose_separator() {
  Shape best;
  char chosen = ',';
  for (const char separator : {'\t', ';', ',', '|'}) {
    const Shape shape = commonest_shape(separator);
    if (std::pair(shape.rows, shape.width) > std::pair(best.rows, best.width))
      std::tie(best, chosen) = std::pair(shape, separator);
  }
  // Blanks also occur within cells and titles, so they need a wide lead.
  if (const Shape shape = commonest_shape(' '); best.rows == 0 || (shape.rows > 4 * best.rows))
    std::tie(best, chosen) = std::pair(shape, ' ');
  separator_ = chosen;
  return best.width;
}

bool CsvReader::seek_row(const std::function<bool(Row)>& wanted) {
  at_ = {};
  for (size_t i = 0; i < leading_rows && read_filled_record(); ++i)
    if (wanted(cells_)) return true;
  return false;
}

std::string csv_cell(std::string_view text) {
  return needs_apostrophe(text) ? quoted_cell("'" + std::string(text)) : quoted_cell(text);
}

std::string csv_row(const std::vector<std::string>& cells) { return join_row(cells, csv_cell) + '\n'; }

std::string comma_list(const std::vector<std::string>& names) { return join_row(names, quoted_cell); }

std::optional<double> parse_number(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return tolower(x) == tolower(y); });
}

}  // namespace consilium
