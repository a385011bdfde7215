#include "report/table.h"

#include <algorithm>
#include <format>

#include "base/csv.h"

namespace consilium::report {
namespace {

bool has_width(const Interval& interval) { return interval.high - interval.low > 1e-6; }

std::string without_unit(double value, Style style) {
  std::string text = format_number(value, style);
  if (text.ends_with('%')) text.pop_back();
  return text;
}

// How a cell reads on one line: "95.1% ± 0.8 (93.2 to 96.8)".
std::string inline_text(const Cell& cell, Style style) {
  if (style == Style::text) return cell.remark.empty() ? cell.text : cell.text + " (" + cell.remark + ")";
  std::string text = format_number(cell.value, style);
  if (!std::isnan(cell.deviation)) text += " ± " + without_unit(cell.deviation, style);
  if (has_width(cell.interval)) text += " (" + format_interval(cell.interval, style) + ")";
  return text;
}

std::string html_cell(const Cell& cell, Style style) {
  if (style == Style::text)
    return "<td>" + escape_markup(cell.text) +
           (cell.remark.empty() ? "" : "<small>" + escape_markup(cell.remark) + "</small>") + "</td>";
  std::string html = std::format(R"(<td class="number" data-value="{:.7g}">{})", cell.value,
                                 escape_markup(format_number(cell.value, style)));
  if (!std::isnan(cell.deviation))
    html += R"(<span class="sd"> ± )" + without_unit(cell.deviation, style) + "</span>";
  if (has_width(cell.interval)) html += "<small>" + format_interval(cell.interval, style) + "</small>";
  return html + "</td>";
}

}  // namespace

std::string format_number(double value, Style style) {
  if (std::isnan(value)) return "-";
  switch (style) {
    case Style::percent:
      return std::format("{:.1f}%", 100 * value);
    case Style::points:
      return std::format("{:+.1f}", std::round(1000 * value) / 10 + 0.0);
    case Style::decimal:
      return std::format("{:.3f}", std::round(1000 * value) / 1000 + 0.0);
    case Style::signed_decimal:
      return std::format("{:+.3f}", std::round(1000 * value) / 1000 + 0.0);
    case Style::p_value:
      return value < 0.001 ? "<0.001" : std::format("{:.3f}", value);
    default:
      return std::format("{:.0f}", value);
  }
}

std::string format_interval(const Interval& interval, Style style) {
  if (!has_width(interval)) return {};
  return without_unit(interval.low, style) + " to " + without_unit(interval.high, style);
}

std::vector<std::vector<std::string>> inline_texts(const Table& table) {
  std::vector<std::vector<std::string>> lines(1);
  for (const Column& column : table.columns) lines[0].push_back(column.title);
  for (const auto& row : table.rows) {
    auto& line = lines.emplace_back();
    for (size_t c = 0; c < row.size(); ++c) line.push_back(inline_text(row[c], table.columns[c].style));
  }
  return lines;
}

std::string as_text(const Table& table) {
  const auto lines = inline_texts(table);
  std::vector<size_t> widths(table.columns.size());
  for (const auto& line : lines)
    for (size_t c = 0; c < line.size(); ++c) widths[c] = std::max(widths[c], letters_in(line[c]));
  std::string text;
  for (const auto& line : lines) {
    for (size_t c = 0; c < line.size(); ++c) {
      const std::string padding(widths[c] - letters_in(line[c]), ' ');
      text += (c > 0 ? "  " : "") +
              (table.columns[c].style == Style::text ? line[c] + padding : padding + line[c]);
    }
    text += '\n';
  }
  return text;
}

std::string as_html(const Table& table, std::string_view name) {
  std::string html =
      std::format(R"(<p class="caption">{}</p><div class="scroll{}"><table id="table-{}"><thead><tr>)",
                  escape_markup(table.caption), table.rows.size() > 30 ? " long" : "", name);
  for (const Column& column : table.columns)
    html += std::format(R"(<th scope="col"{}>{}</th>)",
                        column.style == Style::text ? "" : R"( class="number")", escape_markup(column.title));
  html += "</tr></thead><tbody>\n";
  for (int r = 0; r < table.rows.size(); ++r) {
    html += r == table.stressed_row ? R"(<tr class="stressed">)" : "<tr>";
    for (size_t c = 0; c < table.columns.size(); ++c)
      html += html_cell(table.rows[r][c], table.columns[c].style);
    html += "</tr>\n";
  }
  return html + "</tbody></table></div>\n";
}

std::string as_csv(const Table& table) {
  std::vector<std::vector<std::string>> lines(table.rows.size() + 1);
  for (size_t c = 0; c < table.columns.size(); ++c) {
    const Column& column = table.columns[c];
    const auto add = [&](const std::string& suffix, double (*part)(const Cell&)) {
      const auto defined = [&](const auto& row) { return !std::isnan(part(row[c])); };
      if (!suffix.empty() && std::ranges::none_of(table.rows, defined)) return;
      lines[0].push_back(column.title + suffix);
      for (size_t r = 0; r < table.rows.size(); ++r) {
        const auto& row = table.rows[r];
        lines[r + 1].push_back(defined(row) ? std::format("{:.7g}", part(row[c])) : row[c].text);
      }
    };
    add("", [](const Cell& cell) { return cell.value; });
    add(" SD", [](const Cell& cell) { return cell.deviation; });
    add(" low", [](const Cell& cell) { return cell.interval.low; });
    add(" high", [](const Cell& cell) { return cell.interval.high; });
    if (std::ranges::all_of(table.rows, [&](const auto& row) { return row[c].remark.empty(); })) continue;
    lines[0].push_back(column.title + " remark");
    for (size_t r = 0; r < table.rows.size(); ++r) lines[r + 1].push_back(table.rows[r][c].remark);
  }
  std::string text;
  for (const auto& line : lines) text += csv_row(line);
  return text;
}

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      escaped += "&#" + std::to_string(letter) + ";";
    } else {
      // XML allows no control characters.
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

size_t letters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace consilium::report
