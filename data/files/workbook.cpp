#include "data/files/workbook.h"

#include <algorithm>
#include <pugixml.hpp>

#include "base/csv.h"

namespace consilium::data {
namespace {

using Node = pugi::xml_node;

constexpr size_t most_columns = 16'384, most_rows = 1 << 20;

// Programs choose their own prefixes for XML's namespaces.
bool is_named(const auto& node, std::string_view name) {
  const std::string_view full = node.name();
  return full.substr(full.find(':') + 1) == name;
}

// The outermost elements of that name below `node`.
std::vector<Node> below(Node node, std::string_view name, int depth = 6) {
  std::vector<Node> found;
  for (const Node child : node.children()) {
    if (is_named(child, name))
      found.push_back(child);
    else if (depth > 1)
      std::ranges::copy(below(child, name, depth - 1), std::back_inserter(found));
  }
  return found;
}

pugi::xml_attribute attribute(Node node, std::string_view name) {
  return node.find_attribute([&](pugi::xml_attribute one) { return is_named(one, name); });
}

pugi::xml_document parse(Parts& parts, const std::string& name) {
  pugi::xml_document document;
  const auto part = parts.find(name);
  if (part == parts.end() ||
      !document.load_buffer_inplace(part->second.data(), part->second.size(),
                                    pugi::parse_default | pugi::parse_ws_pcdata_single))
    throw InputError("the workbook's part " + name + " is missing or damaged");
  return document;
}

// A sheet as comma-separated text. Blank cells and rows cost nothing until something follows them.
class Sheet {
 public:
  void put(size_t row, size_t column, std::string_view value) {
    if (value.empty()) return;
    if (row >= most_rows || column >= most_columns || text_.size() > max_table_bytes)
      throw InputError("a sheet is larger than a workbook allows");
    if (!text_.empty() && std::pair(row, column) <= std::pair(row_, column_))
      throw InputError("the cells of a sheet are out of order");
    if (row > row_) column_ = 0;
    text_.append(row - row_, '\n').append(column - column_, ',').append(csv_cell(value));
    std::tie(row_, column_) = std::pair(row, column);
  }

  void add_to(std::vector<TableText>& tables, Node named) {
    if (!text_.empty()) tables.push_back({attribute(named, "name").value(), std::move(text_)});
  }

 private:
  std::string text_;
  size_t row_ = 0, column_ = 0;
};

// Without the guides to pronunciation, which have text of their own.
std::string rich_text(Node item) {
  std::string text;
  for (const Node child : item.children()) {
    if (is_named(child, "t")) text += child.child_value();
    if (is_named(child, "r"))
      for (const Node run : below(child, "t", 1)) text += run.child_value();
  }
  return text;
}

std::string excel_value(Node cell, const std::vector<std::string>& shared) {
  for (const Node child : cell.children()) {
    if (is_named(child, "is")) return rich_text(child);
    if (!is_named(child, "v")) continue;
    const std::string_view type = attribute(cell, "t").value();
    if (type == "b") return child.text().as_bool() ? "TRUE" : "FALSE";
    if (type != "s") return child.child_value();
    if (child.text().as_uint() >= shared.size()) throw InputError("a cell's text is missing");
    return shared[child.text().as_uint()];
  }
  return "";
}

// "AB7" lies in column 27. A cell without an address follows the one before.
size_t column_of(Node cell, size_t next) {
  size_t number = 0;
  for (const char letter : std::string_view(attribute(cell, "r").value()).substr(0, 4))
    if (letter >= 'A' && letter <= 'Z') number = number * 26 + (letter - 'A' + 1);
  return number == 0 ? next : number - 1;
}

std::vector<TableText> excel_sheets(Parts& parts) {
  std::map<std::string, std::string> paths;
  std::vector<std::string> shared;
  const pugi::xml_document links = parse(parts, "xl/_rels/workbook.xml.rels"),
                           book = parse(parts, "xl/workbook.xml");
  for (const Node link : below(links, "Relationship")) {
    const std::string path =
        (fs::path("/xl") / attribute(link, "Target").value()).lexically_normal().relative_path();
    paths[attribute(link, "Id").value()] = path;
    if (!std::string_view(attribute(link, "Type").value()).ends_with("/sharedStrings")) continue;
    const pugi::xml_document strings = parse(parts, path);
    std::ranges::transform(below(strings, "si"), std::back_inserter(shared), rich_text);
  }
  std::vector<TableText> tables;
  for (const Node entry : below(book, "sheet")) {
    if (std::string_view(attribute(entry, "state").as_string("visible")) != "visible") continue;
    const pugi::xml_document cells = parse(parts, paths[attribute(entry, "id").value()]);
    Sheet sheet;
    size_t line = 0;
    for (const Node row : below(cells, "row", 3)) {
      line = attribute(row, "r").as_uint(line + 1);
      size_t column = 0;
      for (const Node cell : below(row, "c", 1)) {
        column = column_of(cell, column);
        sheet.put(line - 1, column++, excel_value(cell, shared));
      }
    }
    sheet.add_to(tables, entry);
  }
  return tables;
}

std::string open_value(Node cell) {
  // A number's text is rounded as it is shown.
  if (const auto number = attribute(cell, "value")) return number.value();
  std::string text;
  for (const Node paragraph : cell.children()) {
    if (!is_named(paragraph, "p")) continue;
    if (!text.empty()) text += '\n';
    for (const Node piece : paragraph.children()) text += is_named(piece, "s") ? " " : piece.text().get();
  }
  return text;
}

// Returns whether the row holds anything.
bool put_open_row(Sheet& sheet, Node row, size_t line) {
  size_t column = 0;
  bool filled = false;
  for (const Node cell : row.children()) {
    if (cell.type() != pugi::node_element) continue;
    const std::string value = open_value(cell);
    const size_t end = column + attribute(cell, "number-columns-repeated").as_uint(1);
    for (; !value.empty() && column < end; ++column) sheet.put(line, column, value);
    column = end;
    filled |= !value.empty();
  }
  return filled;
}

std::vector<TableText> open_sheets(Parts& parts) {
  const pugi::xml_document content = parse(parts, "content.xml");
  std::vector<TableText> tables;
  for (const Node table : below(content, "table", 4)) {
    Sheet sheet;
    size_t line = 0;
    for (const Node row : below(table, "table-row")) {
      const size_t end = line + attribute(row, "number-rows-repeated").as_uint(1);
      while (line < end && put_open_row(sheet, row, line)) ++line;
      line = end;
    }
    sheet.add_to(tables, table);
  }
  return tables;
}

}  // namespace

bool is_workbook(const Parts& parts) {
  return parts.contains("xl/workbook.xml") || parts.contains("content.xml");
}

std::vector<TableText> sheets_of(Parts& parts) {
  std::vector<TableText> tables = parts.contains("content.xml") ? open_sheets(parts) : excel_sheets(parts);
  if (tables.empty()) throw InputError("every sheet is empty");
  return tables;
}

}  // namespace consilium::data
