#include "data/labels/group_finder.h"

#include <algorithm>

#include "base/digest.h"
#include "data/images/dicom_tags.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// Kaggle's tables say what kind of thing an id names.
std::string_view without_kind(std::string_view cell) {
  for (const std::string_view kind : {"_study", "_image"})
    if (cell.ends_with(kind)) cell.remove_suffix(kind.size());
  return cell;
}

}  // namespace

std::string id_key(std::string_view id) {
  const auto key = patient_key(folded(id));
  return !key ? "" : key->empty() ? "0" : *key;
}

GroupFinder::GroupFinder(std::span<const Entry> files, By by) : by_(by) {
  if (by == By::folder || by == By::folder_number)
    add_folders(files);
  else
    for (int file = 0; file < std::ssize(files); ++file) add_file(files[file], file);
  std::ranges::sort(groups_);
}

std::span<const GroupFinder::Group> GroupFinder::find(std::string_view cell,
                                                      std::span<const std::string_view> parents) const {
  const std::span<const Group> found = named(cell);
  if (found.size() < 2) return found;
  for (const std::string_view parent : parents) {
    if (parent.empty()) continue;
    if (const auto inside = named(std::string(parent) + '/' + std::string(cell)); !inside.empty())
      return inside;
  }
  return found;
}

std::string GroupFinder::part_key(std::string_view part) const {
  const std::string key = id_key(without_kind(part));
  const size_t digits = key.find_first_of("0123456789");
  const bool is_numbered =
      digits != std::string::npos && key.find_first_not_of("0123456789", digits) == std::string::npos;
  return by_ == By::folder_number && is_numbered ? id_key(key.substr(digits)) : key;
}

std::span<const GroupFinder::Group> GroupFinder::named(std::string_view path) const {
  std::string text(path), key;
  std::ranges::replace(text, '\\', '/');
  for (const std::string& part : split_at(text, '/'))
    if (!part.empty() && part != ".") key += (key.empty() ? "" : "/") + part_key(part);
  return std::ranges::equal_range(groups_, digest64(key), {}, &Group::key);
}

void GroupFinder::add(const std::string& key, uint64_t place, int first, int end) {
  if (!key.empty()) groups_.push_back({digest64(key), place, first, end});
}

void GroupFinder::add_folders(std::span<const Entry> files) {
  const fs::path here = fs::current_path();
  for (int first = 0; first < std::ssize(files); ++first) {
    const std::string_view id = files[first].sample.id;
    for (size_t slash = id.find('/'); slash != std::string_view::npos; slash = id.find('/', slash + 1)) {
      const auto is_inside = [&](const Entry& file) {
        return file.sample.id.starts_with(id.substr(0, slash + 1));
      };
      if (first > 0 && is_inside(files[first - 1])) continue;
      const int end = std::find_if_not(files.begin() + first, files.end(), is_inside) - files.begin();
      // Rows may spell the path from above the source.
      std::vector<std::string> parts =
          split_at(valid_text((here / files[first].path).lexically_normal().native()), '/');
      parts.resize(parts.size() - std::ranges::count(id.substr(slash), '/'));
      std::string key;
      for (; parts.size() > 1; parts.pop_back()) {
        key = part_key(parts.back()) + (key.empty() ? "" : "/") + key;
        add(key, first, first, end);
      }
    }
  }
}

void GroupFinder::add_file(const Entry& entry, int file) {
  const std::string_view id = entry.sample.id, name = id.substr(id.rfind('/') + 1);
  if (by_ == By::stem) add(part_key(name.substr(0, name.rfind('.'))), file, file, file + 1);
  if (by_ == By::name_start) {
    const uint64_t folder = digest64(id.substr(0, id.size() - name.size()));
    for (size_t end = 1; end < name.size(); ++end)
      if (std::string_view("_-. ").find(name[end]) != std::string_view::npos)
        add(part_key(name.substr(0, end)), folder, file, file + 1);
  }
  if (!entry.dicom) return;
  const DicomTags& tags = *entry.dicom;
  if (by_ == By::patient_tag) add(part_key(tags.patient), 0, file, file + 1);
  if (by_ == By::uid)
    for (const std::string& uid : {tags.instance, tags.series, tags.study, tags.accession})
      add(part_key(uid), 0, file, file + 1);
}

}  // namespace consilium::data
