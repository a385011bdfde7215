#include "data/labels/finding_names.h"

#include <set>

#include "base/error.h"
#include "data/text/spelling.h"

namespace consilium::data {

std::vector<std::string> wanted_findings(const LabelOptions& options) {
  std::vector<std::string> names;
  for (const std::string& list : options.findings) {
    if (spelling_key(list) == "all") return {};
    const size_t before = names.size();
    for (std::string& name : split_at(valid_text(list), list.find('|') == std::string::npos ? ',' : '|'))
      if (!name.empty()) names.push_back(std::move(name));
    if (names.size() == before) throw InputError("--findings takes 'all', or names such as Edema,Effusion");
  }
  return names;
}

bool means_no_finding(std::string_view name) {
  static const std::set<std::string> keys = {"nofinding", "nofindings", "noabnormality", "normal",
                                             "healthy",   "negative",   "none"};
  return keys.contains(spelling_key(name));
}

}  // namespace consilium::data
