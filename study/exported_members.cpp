#include "study/exported_members.h"

#include <algorithm>

#include "network/pt2/exported.h"
#include "study/members.h"

namespace consilium::study {
namespace {

/// Those of a sweep too.
void add_names(const Value& value, std::vector<std::string>& names) {
  if (const auto* name = value.as<std::string>()) names.push_back(*name);
  if (const auto* list = value.as<List>()) {
    for (const Value& item : *list) add_names(item, names);
  }
}

}  // namespace

void settle_exported_members(Table& document) {
  for (const std::string& name : names_under(document, "member")) {
    const Table own = under(document, "member." + name),
                table = member_table(name, under(document, "train"), own);
    const Setting *backbone = find_setting(table, "backbone"), *weights = find_setting(own, "weights");
    std::vector<std::string> names;
    if (backbone) add_names(backbone->value, names);
    const auto file = std::ranges::find_if(names, network::is_exported);
    if (file == names.end()) continue;
    if (weights && std::ranges::all_of(names, network::is_exported))
      throw weights->error(
          "a .pt2 file holds its own weights; leave this key out, and export the network as it should start");
    if (find_setting(table, "size")) continue;
    const auto [height, width] = network::exported_size(*file);
    if (height > 0 && width > 0)
      assign(document,
             {"member." + name + ".size", {List{{int64_t{height}}, {int64_t{width}}}}, backbone->origin});
  }
}

}  // namespace consilium::study
