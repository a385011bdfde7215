#include "data/labels/file_finder.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/digest.h"
#include "data/files/listing.h"
#include "data/text/unicode.h"

namespace consilium::data {
namespace {

std::string tidy_path(std::string text) {
  std::ranges::replace(text, '\\', '/');
  return fs::path(text).lexically_normal().string();
}

std::string key_of(const std::string& path) {
  return folded(has_image_extension(path) ? path.substr(0, path.rfind('.')) : path);
}

// The path itself, and what follows each of its slashes.
std::vector<std::string_view> endings_of(std::string_view path) {
  std::vector<std::string_view> endings = {path};
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/', slash + 1))
    endings.push_back(path.substr(slash + 1));
  return endings;
}

}  // namespace

FileFinder::FileFinder(std::span<const Entry> files) : files_(files) {
  const fs::path here = fs::current_path();
  for (size_t file = 0; file < files.size(); ++file) {
    const std::string key = key_of(tidy_path(valid_text((here / files[file].path).native())));
    for (const std::string_view ending : endings_of(key)) endings_.emplace_back(digest64(ending), file);
  }
  std::ranges::sort(endings_);
}

FileFinder::Found FileFinder::find(std::string_view path, std::span<const std::string_view> folders) const {
  const std::string tidy = tidy_path(valid_text(path)), key = key_of(tidy);
  for (const std::string_view folder : folders) {
    std::vector<int> found =
        folder.empty() ? std::vector<int>() : ending_in(key_of(std::string(folder) + "/" + tidy));
    if (found.size() == 1) return {found};
  }
  if (std::vector<int> found = ending_in(key, SIZE_MAX); !found.empty())
    return {narrowed(std::move(found), tidy)};
  for (const std::string_view ending : endings_of(key)) {
    // Only the file's whole path below its source will do: patient2/view1.jpg is not patient1/view1.jpg.
    const std::vector<int> found = ending_in(ending);
    if (found.empty()) continue;
    if (found.size() > 1 || !("/" + key).ends_with("/" + key_of(files_[found[0]].path_below_source()))) break;
    return {found, true};
  }
  return {};
}

std::vector<int> FileFinder::ending_in(std::string_view key, size_t most) const {
  std::vector<int> found;
  for (const auto& ending :
       std::ranges::equal_range(endings_, digest64(key), {}, &std::pair<uint64_t, int>::first) |
           std::views::take(std::min(most, endings_.size())))
    found.push_back(ending.second);
  return found;
}

std::vector<int> FileFinder::narrowed(std::vector<int> found, const std::string& path) const {
  const auto prefer = [&](const auto& test) {
    if (found.size() > 1 && std::ranges::any_of(found, test)) std::erase_if(found, std::not_fn(test));
  };
  prefer([&](int file) { return composed(files_[file].path).ends_with(composed(path)); });
  prefer([&](int file) { return key_of(files_[file].path_below_source()) == key_of(path); });
  return found;
}

}  // namespace consilium::data
