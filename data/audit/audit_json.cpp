#include <nlohmann/json.hpp>

#include "base/writable.h"
#include "data/audit/audit.h"

namespace consilium::data {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClassCounts, name, counts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Duplicate, first, second, identical, first_label, second_label,
                                   first_split, second_split)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DoubtfulPair, first, second, first_label, second_label, in_one_group,
                                   doubt)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LeftOut, item, reason, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Leak, dropped, dropped_split, kept, kept_split, cause)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Audit, classes, counts, unknown, without_findings, images, patients,
                                   groups, by_source, by_view, by_split, duplicates, doubtful, conflicts,
                                   leaks, left_out, masks, notes, warnings, can_miss)

std::string audit_json(const Audit& audit) {
  nlohmann::json json = audit;
  json["format_version"] = 1;
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

void write_audit(const fs::path& path, const Audit& audit) {
  check_writable_file(path);
  write_file(path, audit_json(audit));
}

}  // namespace consilium::data
