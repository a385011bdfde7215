#include "data/ingest/sources.h"

#include <sys/stat.h>

#include <algorithm>
#include <format>

#include "base/digest.h"
#include "base/error.h"
#include "data/labels/classes.h"
#include "data/labels/folders.h"
#include "data/labels/patient.h"
#include "data/labels/table.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

Source open_source(const fs::path& path, const std::string& name) {
  if (!fs::exists(path)) throw InputError(path.string() + " does not exist");
  if (!fs::is_directory(path))
    throw InputError(path.string() + " is a file; name a folder of images, or a store");
  if (is_store(path)) {
    Store store(path);
    return {path, store.index().name, store.index().origin, {}, std::move(store)};
  }
  Source source{path, name, digest(fs::canonical(path).string()), list_folder(path)};
  if (source.listing.images.empty())
    throw InputError(path.string() + " holds no PNG, JPEG, TIFF, BMP or DICOM images");
  return source;
}

size_t count_images(const std::vector<Source>& sources) {
  size_t images = 0;
  for (const Source& source : sources)
    images += source.store ? source.store->samples().size() : source.listing.images.size();
  return images;
}

std::string file_state(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "missing";
  return std::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

void add_left_out(Intake& intake, const std::vector<LeftOut>& left_out, const std::string& prefix) {
  for (const LeftOut& item : left_out)
    intake.left_out.push_back({prefix + item.item, item.reason, item.detail});
}

void add_folder(Intake& intake, const Source& source, const std::string& prefix, const std::string& set) {
  // Folders such as train/ and test/, named one by one, are the parts of one set.
  const std::string own_split = prefix.empty() ? "" : split_named(fs::path(source.name).filename().string());
  for (const ImageFile& file : source.listing.images) {
    auto [label, split] = label_from_folders(file.id);
    Entry& entry = intake.entries.emplace_back();
    entry.sample = {.id = prefix + file.id,
                    .source = own_split.empty() ? source.name : set,
                    .split = own_split.empty() ? split : own_split};
    entry.label = std::move(label);
    entry.set = set;
    entry.prefix_size = prefix.size();
    entry.path = file.path;
  }
  add_left_out(intake, source.listing.left_out, prefix);
}

void add_store(Intake& intake, const Source& source, const std::string& prefix) {
  const Store& store = *source.store;
  std::vector<size_t> positions;
  for (const std::string& name : store.columns()) {
    positions.push_back(std::ranges::find(intake.columns, spelling_key(name), spelling_key) -
                        intake.columns.begin());
    if (positions.back() == intake.columns.size()) intake.columns.push_back(name);
  }
  for (size_t row = 0; row < store.samples().size(); ++row) {
    const Sample& old = store.samples()[row];
    Entry entry{
        .sample = old, .label = store.classes()[old.label], .store = &store, .row = static_cast<int>(row)};
    entry.sample.id = prefix + old.id;
    entry.sample.group = prefix + old.group;
    if (source.name != store.index().name && old.source == store.index().name) {
      entry.sample.source = source.name;
      entry.sample.patient = patient_hash(source.name, old.patient);
    }
    entry.sample.columns.assign(intake.columns.size(), "");
    for (size_t i = 0; i < positions.size(); ++i) entry.sample.columns[positions[i]] = old.columns[i];
    intake.entries.push_back(std::move(entry));
  }
  for (Duplicate pair : store.index().duplicates) {
    pair.first.insert(0, prefix);
    pair.second.insert(0, prefix);
    if (pair.identical) intake.duplicates.push_back(std::move(pair));
  }
  add_left_out(intake, store.index().left_out, prefix);
}

void check_options(const LabelOptions& options, bool has_files) {
  const bool names_columns =
      !(options.header + options.image_column + options.label_column + options.patient_column +
        options.source_column + options.view_column + options.split_column)
           .empty();
  if (options.file.empty() && (names_columns || !options.rules.empty() || !options.keep.empty()))
    throw InputError("--class, --keep, --header and the --*-column options need --labels FILE");
  if (!options.file.empty() && !has_files)
    throw InputError("--labels needs a folder of images; a store has its labels");
  if (!options.label.empty() && !options.rules.empty()) throw InputError("give either --label or --class");
}

void check_class_folders(const Source& source, std::span<const Entry> entries) {
  if (std::ranges::all_of(entries, &std::string::empty, &Entry::label))
    throw InputError(source.path.string() +
                     " has no class folders. Name the folder above it, or give a table with "
                     "--labels FILE, or one class for all its images with --label CLASS");
}

}  // namespace

std::vector<Source> open_sources(const std::vector<fs::path>& paths) {
  const std::vector<std::string> names = distinct_names(paths);
  std::vector<Source> sources;
  sources.reserve(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) sources.push_back(open_source(paths[i], names[i]));
  if (const size_t images = count_images(sources); images > max_rows)
    throw InputError(std::format("there are {} images, and the limit is {}", images, max_rows));
  // Stores made from two folders that were both called "images" go by their own names.
  std::vector<bool> clashes;
  clashes.reserve(sources.size());
  for (const Source& source : sources)
    clashes.push_back(std::ranges::any_of(sources, [&](const Source& other) {
      return other.name == source.name && other.origin != source.origin;
    }));
  for (size_t i = 0; i < sources.size(); ++i)
    if (clashes[i]) sources[i].name = names[i];
  return sources;
}

std::string stamp_of(const std::vector<Source>& sources, const IngestOptions& options) {
  const LabelOptions& labels = options.labels;
  std::string state =
      std::format("{} {} {} {}", CONSILIUM_VERSION, store_version, options.max_side, options.skip_bad);
  const auto add = [&](const std::string& text) { state += text + '\0'; };
  for (const std::string& text :
       {labels.header, labels.image_column, labels.label_column, labels.patient_column, labels.source_column,
        labels.view_column, labels.split_column, labels.label, labels.patient_pattern})
    add(text);
  for (const auto& list : {labels.where, labels.rules, labels.map, labels.keep}) {
    add(std::to_string(list.size()));
    std::ranges::for_each(list, add);
  }
  if (!labels.file.empty()) add(digest(MappedFile(labels.file).bytes()));
  for (const Source& source : sources) {
    add(source.name + (source.store ? source.store->digest() : source.origin));
    for (const ImageFile& file : source.listing.images) add(file.id + '\0' + file_state(file.path));
  }
  return digest(state);
}

Intake gather(const std::vector<Source>& sources, const LabelOptions& options) {
  const auto prefix_of = [&](const Source& source) {
    return sources.size() > 1 && !source.name.empty() ? source.name + "/" : "";
  };
  const auto first_folder = std::ranges::find_if(sources, [](const Source& source) { return !source.store; });
  check_options(options, first_folder != sources.end());
  Intake intake;
  intake.entries.reserve(count_images(sources));
  for (const Source& source : sources) {
    if (source.store) continue;
    add_folder(intake, source, prefix_of(source), first_folder->name);
    if (options.file.empty() && options.label.empty())
      check_class_folders(source, std::span(intake.entries).last(source.listing.images.size()));
  }
  const auto give_label = [&] {
    if (options.label.empty()) return;
    for (Entry& entry : intake.entries) entry.label = valid_text(trimmed(options.label));
  };
  give_label();
  if (!options.file.empty()) apply_label_table(intake, options);
  patients_from_paths(intake.entries, options.patient_pattern);
  for (const Source& source : sources)
    if (source.store) add_store(intake, source, prefix_of(source));
  give_label();
  for (Entry& entry : intake.entries) entry.sample.columns.resize(intake.columns.size());
  settle_classes(intake, options.map);
  std::ranges::stable_sort(intake.entries, {},
                           [](const Entry& entry) -> const std::string& { return entry.sample.id; });
  return intake;
}

}  // namespace consilium::data
