#include "data/labels/folders.h"

#include <algorithm>
#include <set>

#include "data/text/pattern.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

bool is_wrapper(const std::string& name) {
  static const std::set<std::string> names = {"images", "image", "imgs", "img", "data", "dataset"};
  return names.contains(spelling_key(name));
}

}  // namespace

FolderLabel label_from_folders(std::string_view path) {
  std::vector<std::string> folders = split_at(path, '/');
  folders.pop_back();
  FolderLabel found;
  const auto split =
      std::ranges::find_if(folders, [](const std::string& name) { return !split_named(name).empty(); });
  if (split != folders.end()) {
    found.split = split_named(*split);
    const auto is_class = [](const std::string& name) {
      return !is_wrapper(name) && split_named(name).empty();
    };
    if (const auto below = std::find_if(split, folders.end(), is_class); below != folders.end())
      return {*below, found.split};
    folders.erase(split, folders.end());
  }
  const auto outermost = std::ranges::find_if_not(folders, is_wrapper);
  if (outermost != folders.end())
    found.label = *outermost;
  else if (!folders.empty() && found.split.empty())
    found.label = folders.back();
  return found;
}

bool names_batch(std::string_view name) {
  static const Pattern batch(
      R"((?i)(?:.*[^a-z])?(?:images?|imgs?|batch|part|chunk|shard|set|fold|folder|archive|zip|vol|volume)[-_ ]?\d+)");
  return batch.matches(name);
}

}  // namespace consilium::data
