#include "targets/losses.h"

#include <algorithm>

#include "base/error.h"

namespace consilium::targets {

std::vector<std::string> loss_names() {
  std::vector<std::string> names;
  for (const std::string& name : Losses::names())
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  return names;
}

int find_loss(const std::string& name, Link link) {
  const std::vector<std::string> names = Losses::names();
  const std::vector<Link> links = Losses::links();
  std::vector<std::string> known;
  for (int index = 0; index < std::ssize(names); ++index) {
    if (links[index] != link) continue;
    if (names[index] == name) return index;
    known.push_back(names[index]);
  }
  throw unknown_name(link_name(link) + " loss", name, known);
}

}  // namespace consilium::targets
