#include "data/ingest/ingest.h"

#include <algorithm>
#include <format>
#include <future>
#include <map>
#include <unordered_set>

#include "base/error.h"
#include "base/parallel.h"
#include "data/copies/search.h"
#include "data/images/blank.h"
#include "data/ingest/grouping.h"
#include "data/ingest/sources.h"
#include "data/ingest/stamp.h"
#include "data/ingest/stored_masks.h"
#include "data/labels/classes.h"
#include "data/store/new_store.h"
#include "data/store/shards.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// The images of one shard. One that could not be read stays empty and has a failure.
struct Batch {
  std::vector<Image> images;
  std::vector<Fingerprint> fingerprints;
  std::vector<std::string> failures;
};

Image read_image(Entry& entry, int max_side) {
  if (entry.store != nullptr) return limit_side(entry.store->image(entry.row), max_side);
  Decoded decoded = read_and_decode(entry.path, max_side);
  entry.window_missed = decoded.window_missed;
  return std::move(decoded.image);
}

Batch read_batch(std::span<Entry> entries, int max_side) {
  Batch batch{std::vector<Image>(entries.size()), std::vector<Fingerprint>(entries.size()),
              std::vector<std::string>(entries.size())};
  parallel_for(entries.size(), [&](size_t i) {
    try {
      const Image& image = batch.images[i] = read_image(entries[i], max_side);
      entries[i].sample.digest = pixel_digest(image);
      entries[i].sample.height = image.height;
      entries[i].sample.width = image.width;
      entries[i].blank = is_blank(image);
      batch.fingerprints[i] = fingerprint(image);
    } catch (const InputError& error) {
      batch.failures[i] = error.what();
      entries[i].sample.digest.clear();
    }
  });
  return batch;
}

// Decodes one batch while the one before goes to disk. Returns the images that could not be read.
std::vector<LeftOut> write_shards(std::span<Entry> entries, const IngestOptions& options,
                                  const fs::path& store) {
  const size_t batch_size = images_in_a_shard(options.max_side);
  std::vector<LeftOut> bad;
  std::future<void> writing = std::async(std::launch::deferred, [] {});
  for (size_t first = 0; first < entries.size(); first += batch_size) {
    const std::span<Entry> part = entries.subspan(first, std::min(batch_size, entries.size() - first));
    Batch batch = read_batch(part, options.max_side);
    for (size_t i = 0; i < part.size(); ++i)
      if (!batch.failures[i].empty())
        bad.push_back({part[i].sample.id, unreadable, valid_text(batch.failures[i])});
    if (options.progress) options.progress(first + part.size(), entries.size());
    if (!bad.empty() && !options.skip_bad) continue;
    writing.get();
    writing =
        std::async(std::launch::async, [&store, part, shard = first / batch_size, batch = std::move(batch)] {
          const std::vector<Place> places = write_shard(store, shard, batch.images, batch.fingerprints);
          for (size_t i = 0; i < part.size(); ++i) part[i].place = places[i];
        });
  }
  writing.get();
  return bad;
}

void read_images(Intake& intake, const IngestOptions& options, const fs::path& store) {
  const std::vector<LeftOut> bad = write_shards(intake.entries, options, store);
  if (!bad.empty() && !options.skip_bad) {
    std::string message =
        "some images cannot be read; mend them, or let 'consilium ingest --skip-bad' leave them out:";
    for (const LeftOut& image : bad) message += "\n  " + image.item + " " + image.detail;
    throw InputError(message);
  }
  std::erase_if(intake.entries, [](const Entry& entry) { return entry.sample.digest.empty(); });
  intake.left_out.insert(intake.left_out.end(), bad.begin(), bad.end());
  intake.leave_out_if([](const Entry& entry) { return entry.blank ? "blank" : nullptr; });
  if (const auto missed = std::ranges::count(intake.entries, true, &Entry::window_missed); missed > 0)
    intake.notes.push_back(
        std::format("The DICOM window of {} images, such as {}, misses their pixels; they are stretched over "
                    "their own range.",
                    missed, std::ranges::find(intake.entries, true, &Entry::window_missed)->sample.id));
}

// Searches one image of each set of identical ones.
std::vector<std::pair<int, int>> find_copies(const std::vector<Entry>& entries, const fs::path& store) {
  std::vector<int> distinct;
  std::unordered_set<std::string_view> digests;
  for (size_t i = 0; i < entries.size(); ++i)
    if (digests.insert(entries[i].sample.digest).second) distinct.push_back(i);
  const Shards shards(store);
  const auto load = [&](int i) { return shards.fingerprint(entries[distinct[i]].place); };
  auto pairs = find_pairs(distinct.size(), load, store);
  for (auto& [first, second] : pairs) std::tie(first, second) = std::pair(distinct[first], distinct[second]);
  return pairs;
}

// New images are later shrunk as this says, so it must not claim more than the source stores kept.
int longest_side(const std::vector<Source>& sources, int max_side) {
  int longest = 0;
  for (const Source& source : sources)
    longest = std::max(longest, source.store ? source.store->max_side() : max_side);
  return std::min(longest, max_side);
}

// A damaged store has no stamp, and so is made again.
Index stored_index(const fs::path& folder) try { return read_index(folder); } catch (const InputError&) {
  return {};
}

InputError nothing_left(const Index& index) {
  std::map<std::string, std::pair<int, const LeftOut*>> reasons;
  for (const LeftOut& item : index.left_out) ++reasons.try_emplace(item.reason, 0, &item).first->second.first;
  std::string message = "every image was left out:";
  for (const auto& [reason, found] : reasons)
    message += std::format("\n  {}: {}, such as {} {}", reason, found.first, found.second->item,
                           found.second->detail);
  for (const std::string& note : index.notes)
    if (note.ends_with(findings_hint)) message += "\n" + note;
  return InputError{message};
}

}  // namespace

Store ingest(const std::vector<fs::path>& sources, const IngestOptions& options, const fs::path& folder) {
  if (options.max_side < 16 || options.max_side > 8192)
    throw InputError(std::format("--max-side is {}; it must be from 16 to 8192", options.max_side));
  const std::vector<Source> opened = open_sources(sources);
  // Taken first, so that a file which changes meanwhile makes the store out of date.
  const std::string stamp = stamp_of(opened, options);
  Intake intake = gather(opened, options.labels);
  if (options.labels.files.empty()) filter_entries(intake, options.labels.where);
  const std::vector<MaskEntry> masks = std::move(intake.masks);
  NewStore store(folder);
  read_images(intake, options, store.draft());
  const auto copies = find_copies(intake.entries, store.draft());
  Index index = group_entries(std::move(intake), copies);
  if (index.samples.empty()) throw nothing_left(index);
  index.max_side = longest_side(opened, options.max_side);
  index.stamp = stamp;
  if (opened.size() == 1) std::tie(index.name, index.origin) = std::pair(opened[0].name, opened[0].origin);
  store_masks(masks, index, store.draft());
  set_digests(index);
  write_index(store.draft(), index);
  store.commit();
  return {folder, std::move(index)};
}

bool is_up_to_date(const std::vector<fs::path>& sources, const IngestOptions& options,
                   const fs::path& folder) {
  const Index index = is_store(folder) ? stored_index(folder) : Index();
  return !index.stamp.empty() && index.stamp == stamp_of(open_sources(sources), options, index);
}

Store open_or_ingest(const fs::path& data, const IngestOptions& options, const fs::path& cache) {
  IngestOptions used = options;
  if (is_store(data)) {
    Store store(data);
    if (options.labels == LabelOptions{}) return store;
    if (fs::exists(cache) && fs::equivalent(data, cache))
      throw InputError("label options would overwrite the store " + data.string() +
                       "; copy it elsewhere first");
    used.max_side = store.max_side();
  }
  return is_up_to_date({data}, used, cache) ? Store(cache) : ingest({data}, used, cache);
}

}  // namespace consilium::data
