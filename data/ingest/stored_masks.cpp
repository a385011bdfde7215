#include "data/ingest/stored_masks.h"

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "data/images/prepare.h"
#include "data/store/shards.h"
#include "data/text/unicode.h"

namespace consilium::data {
namespace {

Image image_of(const MaskEntry& mask, const Sample& sample) {
  return mask.store != nullptr ? resize(mask.store->image(*mask.stored), sample.height, sample.width)
                               : read_mask(mask.path, sample.height, sample.width);
}

using Owned = std::pair<int, const MaskEntry*>;  // With the row of its sample.

void write_batch(std::span<const Owned> batch, int shard, Index& index, const fs::path& store) {
  std::vector<Image> images(batch.size());
  std::vector<std::string> failures(batch.size());
  parallel_for(batch.size(), [&](size_t i) {
    const Sample& sample = index.samples[batch[i].first];
    try {
      images[i] = image_of(*batch[i].second, sample);
    } catch (const InputError& error) {
      failures[i] = valid_text(error.what());
    }
  });
  const std::vector<Place> places = write_shard(store, shard, images, {});
  for (size_t i = 0; i < batch.size(); ++i) {
    const auto& [row, mask] = batch[i];
    if (failures[i].empty())
      index.masks.push_back({mask->id, row, pixel_digest(images[i]), shard, places[i].offset});
    else
      index.left_out.push_back({mask->id, "a mask that cannot be read", failures[i]});
  }
}

}  // namespace

void store_masks(std::span<const MaskEntry> masks, Index& index, const fs::path& store) {
  std::vector<Owned> owned;
  for (const MaskEntry& mask : masks) {
    const auto sample = std::ranges::lower_bound(index.samples, mask.image, {}, &Sample::id);
    if (sample != index.samples.end() && sample->id == mask.image)
      owned.emplace_back(sample - index.samples.begin(), &mask);
    else
      index.left_out.push_back({mask.id, "a mask without an image"});
  }
  std::ranges::sort(owned);
  const size_t batch_size = images_in_a_shard(index.max_side);
  int shard = std::ranges::max(index.places, {}, &Place::shard).shard;
  for (size_t first = 0; first < owned.size(); first += batch_size)
    write_batch(std::span(owned).subspan(first, std::min(batch_size, owned.size() - first)), ++shard, index,
                store);
}

}  // namespace consilium::data
