#pragma once

#include <string>
#include <vector>

#include "report/table.h"

namespace consilium::report {

struct AuditSection {
  std::string summary, can_miss;
  std::vector<std::string> warnings;
  Table classes;  ///< Images of each class: in all, and by source, view and given split.
  Table left_out;
};

/// Takes the text of an audit.json. No text gives an empty section.
AuditSection audit_section(const std::string& audit_json);

}  // namespace consilium::report
