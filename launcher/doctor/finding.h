#pragma once

#include <string>
#include <vector>

namespace consilium::launcher {

struct Finding {
  std::string subject, text;
  bool is_problem = false;  ///< Then `text` also says what to change.
};
using Findings = std::vector<Finding>;

}  // namespace consilium::launcher
