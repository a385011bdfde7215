#include <algorithm>
#include <format>
#include <map>

#include "data/audit/audit.h"

namespace consilium::data {
namespace {

using Lines = std::vector<std::string>;

std::string listed(const Lines& lines, size_t most, std::string_view indent) {
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), most); ++i) text += std::format("{}{}\n", indent, lines[i]);
  if (lines.size() > most) text += std::format("{}and {} more\n", indent, lines.size() - most);
  return text;
}

template <class Item>
std::string section(std::string_view title, const std::vector<Item>& items, const auto& line) {
  constexpr size_t most_shown = 40;
  Lines lines(items.size());
  std::ranges::transform(items, lines.begin(), line);
  return std::format("\n{}: {}\n", title, lines.size()) + listed(lines, most_shown, "  ");
}

std::string counts_text(const Audit& audit) {
  std::string text = std::format("{} images in {} groups", audit.images, audit.groups);
  text += audit.patients > 0 ? std::format(", of {} known patients\n", audit.patients) : "\n";
  const bool has_findings = !audit.unknown.empty();
  for (size_t i = 0; i < audit.classes.size(); ++i) {
    text += std::format("{:>9}  {}", audit.counts[i], audit.classes[i]);
    text += has_findings && audit.unknown[i] > 0 ? std::format(" (unknown in {})\n", audit.unknown[i]) : "\n";
  }
  if (has_findings) text += std::format("{:>9}  with none of these findings\n", audit.without_findings);
  if (audit.masks > 0) text += std::format("{} masks are kept with their images.\n", audit.masks);
  return text + listed(audit.notes, audit.notes.size(), "");
}

std::string grid_text(std::string_view title, const Lines& columns, const std::vector<ClassCounts>& rows) {
  size_t width = title.size();
  for (const ClassCounts& row : rows) width = std::max(width, row.name.size() + 2);
  const auto cell = [&](size_t column, const auto& value) {
    return std::format("  {:>{}}", value, std::max<size_t>(columns[column].size(), 7));
  };
  std::string text = std::format("\n{:<{}}", title, width);
  for (size_t column = 0; column < columns.size(); ++column) text += cell(column, columns[column]);
  for (const ClassCounts& row : rows) {
    text += std::format("\n  {:<{}}", row.name, width - 2);
    for (size_t column = 0; column < row.counts.size(); ++column) text += cell(column, row.counts[column]);
  }
  return text + '\n';
}

std::string table_text(const Audit& audit, std::string_view title, std::vector<ClassCounts> parts) {
  if (parts.size() == 1 && parts[0].name.empty()) return "";
  Lines names;
  for (ClassCounts& part : parts) names.push_back(part.name = part.name.empty() ? "(unknown)" : part.name);
  if (audit.unknown.empty()) return grid_text(title, audit.classes, parts);
  // Findings are too many to stand side by side.
  std::vector<ClassCounts> findings;
  for (size_t finding = 0; finding < audit.classes.size(); ++finding) {
    findings.push_back({audit.classes[finding]});
    for (const ClassCounts& part : parts) findings.back().counts.push_back(part.counts[finding]);
  }
  return grid_text(title, names, findings);
}

std::string left_out_text(const Audit& audit) {
  std::map<std::string, Lines> by_reason;
  for (const LeftOut& item : audit.left_out)
    by_reason[item.reason].push_back(item.detail.empty() ? item.item : item.item + ": " + item.detail);
  std::string text = by_reason.empty() ? "" : "\nLeft out\n";
  for (const auto& [reason, lines] : by_reason)
    text += std::format("{:>9}  {}\n", lines.size(), reason) +
            listed(lines, reason == unreadable ? lines.size() : 5, std::string(13, ' '));
  return text;
}

std::string warnings_text(const Audit& audit) {
  return audit.warnings.empty() ? "" : '\n' + listed(audit.warnings, audit.warnings.size(), "");
}

}  // namespace

std::string summary_text(const Audit& audit) {
  std::string text =
      counts_text(audit) + table_text(audit, "Given split", audit.by_split) + left_out_text(audit);
  if (!audit.duplicates.empty() || !audit.conflicts.empty() || !audit.leaks.empty())
    text += std::format(
        "\nPairs of duplicates: {}. Label conflicts: {}. "
        "Leaks across the given split, dropped from its training side: {}.\n"
        "'consilium audit' lists them.\n",
        audit.duplicates.size(), audit.conflicts.size(), audit.leaks.size());
  return text + warnings_text(audit);
}

std::string audit_text(const Audit& audit) {
  const std::string label = audit.unknown.empty() ? "Class" : "Finding";
  std::string text = counts_text(audit) + table_text(audit, label + " by source", audit.by_source) +
                     table_text(audit, label + " by view", audit.by_view) +
                     table_text(audit, "Given split", audit.by_split);
  text += section("Duplicates", audit.duplicates, [](const Duplicate& pair) {
    return std::format("{} and {}: {}", pair.first, pair.second,
                       pair.identical ? "identical" : "copies, in one group");
  });
  text += section("Doubtful pairs", audit.doubtful, [](const DoubtfulPair& pair) {
    return std::format("{} and {}: {}", pair.first, pair.second, pair.doubt);
  });
  text += section("Label conflicts", audit.conflicts, [](const LeftOut& item) {
    return std::format("{} ({}): {}", item.item, item.reason, item.detail);
  });
  text += section("Leaks across the given split", audit.leaks, [](const Leak& leak) {
    return std::format("{} is dropped from {}: {} is in {} ({})", leak.dropped, leak.dropped_split, leak.kept,
                       leak.kept_split, leak.cause);
  });
  return text + left_out_text(audit) + warnings_text(audit) + '\n' + audit.can_miss + '\n';
}

}  // namespace consilium::data
