#include "report/audit_section.h"

#include <format>
#include <map>
#include <nlohmann/json.hpp>

namespace consilium::report {
namespace {

using nlohmann::json;

Table classes_of(const json& audit) {
  Table table{"Images of each class. A class that comes from one source or view can be told by that alone.",
              {{"Part"}, {"Name"}}};
  for (const json& name : audit.at("classes")) table.columns.push_back({name, Style::count});
  const auto add = [&](const char* part, const std::string& name, const json& counts) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{part, name});
    for (size_t k = 2; k < table.columns.size(); ++k) row.emplace_back(counts.at(k - 2).get<double>());
  };
  add("all", "", audit.at("counts"));
  for (const auto& [key, part] :
       {std::pair{"by_source", "source"}, {"by_view", "view"}, {"by_split", "given split"}})
    for (const json& entry : audit.at(key))
      if (audit[key].size() > 1)
        add(part, entry.at("name") == "" ? "(not given)" : entry["name"], entry.at("counts"));
  return table;
}

Table left_out_of(const json& audit) {
  Table table{"Files and label rows that were left out.", {{"Reason"}, {"Count", Style::count}}};
  std::map<std::string, double> counts;
  for (const json& entry : audit.at("left_out")) ++counts[entry.at("reason")];
  for (const auto& [reason, count] : counts) table.rows.push_back({reason, count});
  return table;
}

}  // namespace

AuditSection audit_section(const std::string& audit_json) {
  if (audit_json.empty()) return {};
  const json audit = json::parse(audit_json);
  return {
      std::format(
          "{} images form {} groups; a group is a patient or a set of copies, and is never split. Pairs of "
          "duplicates: {}. Images with conflicting labels: {}. Leaks across a given split: {}. "
          "The command audit shows doubtful pairs side by side.",
          audit.at("images").get<int>(), audit.at("groups").get<int>(), audit.at("duplicates").size(),
          audit.at("conflicts").size(), audit.at("leaks").size()),
      audit.at("can_miss"), audit.at("warnings"), classes_of(audit), left_out_of(audit)};
}

}  // namespace consilium::report
