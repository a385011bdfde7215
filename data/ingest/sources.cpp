#include "data/ingest/sources.h"

#include <algorithm>
#include <format>

#include "base/digest.h"
#include "base/error.h"
#include "data/files/dicom_export.h"
#include "data/files/masks.h"
#include "data/labels/classes.h"
#include "data/labels/findings.h"
#include "data/labels/folders.h"
#include "data/labels/patient.h"
#include "data/labels/table_labels.h"
#include "data/store/labels.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

Source open_source(const fs::path& path, const std::string& name) {
  if (!fs::exists(path)) throw InputError(path.string() + " does not exist");
  if (!fs::is_directory(path)) {
    refuse_archive(path);
    throw InputError(path.string() + " is a file; name a folder of images, or a store");
  }
  if (is_store(path)) {
    Store store(path);
    return {path, store.index().name, store.index().origin, {}, std::move(store)};
  }
  return {path, name, digest(fs::canonical(path).string()), list_folder(path)};
}

size_t count_images(const std::vector<Source>& sources) {
  size_t images = 0;
  for (const Source& source : sources)
    images += source.store ? source.store->samples().size() : source.listing.images.size();
  return images;
}

void add_left_out(Intake& intake, const std::vector<LeftOut>& left_out, const std::string& prefix) {
  for (const LeftOut& item : left_out)
    intake.left_out.push_back({prefix + item.item, item.reason, item.detail});
}

void add_folder(Intake& intake, const Source& source, const std::string& prefix, const std::string& set) {
  // Folders such as train/ and test/, named one by one, are the parts of one set.
  const std::string own_split = prefix.empty() ? "" : split_named(fs::path(source.name).filename().string());
  Listing listing = source.listing;
  keep_radiographs(listing);
  for (MaskFile& mask : take_masks(listing.images))
    intake.masks.push_back({prefix + mask.id, prefix + mask.image, std::move(mask.path)});
  if (listing.images.empty())
    throw InputError(source.path.string() + " holds only masks, or DICOM files without an image");
  for (ImageFile& file : listing.images) {
    auto [label, split] = label_from_folders(file.id);
    Entry& entry = intake.entries.emplace_back();
    entry.sample = {.id = prefix + file.id,
                    .source = own_split.empty() ? source.name : set,
                    .split = own_split.empty() ? split : own_split};
    entry.label = std::move(label);
    entry.set = set;
    entry.prefix_size = prefix.size();
    entry.home = entry.sample.source;
    entry.path = std::move(file.path);
    entry.dicom = std::move(file.dicom);
  }
  add_left_out(intake, listing.left_out, prefix);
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
    Entry entry{.sample = old,
                .label = label_text(old, store.classes()),
                .store = &store,
                .row = static_cast<int>(row)};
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
  for (const Mask& mask : store.index().masks)
    intake.masks.push_back({prefix + mask.id, prefix + store.samples()[mask.row].id, "", &store, &mask});
  for (const std::string& note : store.index().notes)
    intake.notes.push_back(prefix.empty() ? note : source.name + ": " + note);
  if (intake.patient_hint.empty()) intake.patient_hint = store.index().patient_hint;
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
  if (options.files.empty() && (names_columns || !options.rules.empty()))
    throw InputError("--class, --header and the --*-column options need --labels FILE");
  if (!options.files.empty() && !has_files)
    throw InputError("--labels needs a folder of images; a store has its labels");
  if (!options.label.empty() + !options.rules.empty() + !options.label_pattern.empty() > 1)
    throw InputError("give only one of --label, --class and --label-pattern");
  if (!options.label_pattern.empty() && !options.label_column.empty() && options.label_column != "none")
    throw InputError("give either --label-pattern or --label-column");
}

void check_class_folders(const Source& source, std::span<const Entry> entries) {
  if (std::ranges::all_of(entries, &std::string::empty, &Entry::label))
    throw InputError(source.path.string() +
                     " has no class folders. Name the folder above it, or give a table with "
                     "--labels FILE, a class in the file names with --label-pattern, or one class for all "
                     "its images with --label CLASS");
}

void give_labels(std::span<Entry> entries, const LabelOptions& options) {
  if (options.label.empty() && options.label_pattern.empty()) return;
  for (Entry& entry : entries) {
    entry.label = valid_text(trimmed(options.label));
    entry.sample.findings.clear();
  }
  if (!options.label_pattern.empty()) label_by_pattern(entries, options.label_pattern);
}

// A store of findings among the sources implies --findings all.
LabelOptions with_implied_findings(LabelOptions options, const std::vector<Source>& sources) {
  const auto has_findings = [](const Source& source) {
    return source.store && source.store->index().has_findings();
  };
  const bool relabels = !options.label.empty() || !options.label_pattern.empty();
  if (options.findings.empty() && !relabels && std::ranges::any_of(sources, has_findings))
    options.findings = {"all"};
  if (options.findings.empty() && !options.uncertain.empty())
    throw InputError("--uncertain needs --findings");
  return options;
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

Intake gather(const std::vector<Source>& sources, const LabelOptions& given) {
  const LabelOptions options = with_implied_findings(given, sources);
  const auto prefix_of = [&](const Source& source) {
    return sources.size() > 1 && !source.name.empty() ? source.name + "/" : "";
  };
  const auto first_folder = std::ranges::find_if(sources, [](const Source& source) { return !source.store; });
  check_options(options, first_folder != sources.end());
  Intake intake;
  intake.entries.reserve(count_images(sources));
  for (const Source& source : sources) {
    if (source.store) continue;
    const size_t first = intake.entries.size();
    add_folder(intake, source, prefix_of(source), first_folder->name);
    if (options.files.empty() && options.label.empty() && options.label_pattern.empty())
      check_class_folders(source, std::span(intake.entries).subspan(first));
  }
  give_labels(intake.entries, options);
  if (options.files.empty())
    apply_dicom_tags(intake, options);
  else
    apply_label_tables(intake, options);
  settle_patients(intake, options.patient_pattern);
  const size_t first_stored = intake.entries.size();
  for (const Source& source : sources)
    if (source.store) add_store(intake, source, prefix_of(source));
  give_labels(std::span(intake.entries).subspan(first_stored), options);
  for (Entry& entry : intake.entries) entry.sample.columns.resize(intake.columns.size());
  if (options.findings.empty())
    settle_classes(intake, options);
  else
    settle_findings(intake, options);
  settle_sources_and_views(intake);
  std::ranges::stable_sort(intake.entries, {},
                           [](const Entry& entry) -> const std::string& { return entry.sample.id; });
  return intake;
}

}  // namespace consilium::data
