#include "data/ingest/stamp.h"

#include <sys/stat.h>

#include <algorithm>
#include <format>
#include <unordered_set>

#include "base/digest.h"

namespace consilium::data {
namespace {

std::string file_state(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "missing";
  return std::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

// Format 1 read no masks, WebP or GIF, and its stamps leave them out.
std::unordered_set<std::string_view> unstamped_files(const Index& store) {
  std::unordered_set<std::string_view> files;
  for (const LeftOut& file : store.left_out)
    if (store.version == 1 && (file.reason == a_mask || file.reason.starts_with("not a PNG")))
      files.insert(file.item);
  return files;
}

}  // namespace

std::string stamp_of(const std::vector<Source>& sources, const IngestOptions& options, const Index& store) {
  const LabelOptions& labels = options.labels;
  // Stamps are stored, so this text may only grow, and only for options that are given.
  std::string state = std::format("0.1.0 1 {} {}", options.max_side, options.skip_bad);
  const auto add = [&](const std::string& text) { state += text + '\0'; };
  for (const std::string& text :
       {labels.header, labels.image_column, labels.label_column, labels.patient_column, labels.source_column,
        labels.view_column, labels.split_column, labels.label, labels.patient_pattern})
    add(text);
  for (const auto& list : {labels.where, labels.rules, labels.map, labels.keep}) {
    add(std::to_string(list.size()));
    std::ranges::for_each(list, add);
  }
  if (!labels.label_pattern.empty()) add("--label-pattern " + labels.label_pattern);
  for (const std::string& list : labels.findings) add("--findings " + list);
  if (!labels.uncertain.empty()) add("--uncertain " + labels.uncertain);
  for (const std::string& file : labels.files) {
    add(digest(MappedFile(file).bytes()));
    // Their names can give the split.
    if (labels.files.size() > 1) add(fs::absolute(file).lexically_normal());
  }
  const auto unstamped = unstamped_files(store);
  for (const Source& source : sources) {
    add(source.name + (source.store ? source.store->digest() : source.origin));
    for (const ImageFile& file : source.listing.images)
      if (!unstamped.contains(file.id)) add(file.id + '\0' + file_state(file.path));
  }
  return digest(state);
}

}  // namespace consilium::data
