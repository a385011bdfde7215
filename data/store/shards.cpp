#include "data/store/shards.h"

#include <fcntl.h>

#include <algorithm>
#include <format>

#include "base/digest.h"
#include "data/store/hdf5_file.h"

namespace consilium::data {
namespace {

fs::path shard_path(const fs::path& store, int shard) { return store / std::format("shard-{:05}.h5", shard); }

Shards::Layout layout_of(const HighFive::File& file) {
  const auto extent = [&](const char* name) {
    const HighFive::DataSet dataset = file.getDataSet(name);
    const uint64_t size = dataset.getStorageSize();
    return Shards::Extent{size == 0 ? 0 : dataset.getOffset(), size};
  };
  return {extent("pixels"), extent("fingerprints")};
}

Shards::Layout reserve(const fs::path& path, size_t pixels, size_t images) {
  Shards::Layout layout;
  with_hdf5(path, true, [&](HighFive::File& file) {
    HighFive::DataSetCreateProps at_once;
    at_once.add(HighFive::AllocationTime(H5D_ALLOC_TIME_EARLY));
    file.createDataSet<uint8_t>("pixels", HighFive::DataSpace(pixels), at_once);
    file.createDataSet<uint8_t>("fingerprints", HighFive::DataSpace(images, sizeof(Fingerprint)), at_once);
    layout = layout_of(file);
  });
  return layout;
}

}  // namespace

size_t images_in_a_shard(int max_side) { return std::clamp((64 << 20) / max_side / max_side, 16, 1024); }

std::vector<Place> write_shard(const fs::path& store, int shard, std::span<const Image> images,
                               std::span<const Fingerprint> fingerprints) {
  std::vector<Place> places;
  int64_t size = 0;
  for (const Image& image : images) {
    places.push_back({shard, static_cast<int>(places.size()), size});
    size += image.pixels.size();
  }
  if (size == 0) return places;
  const Shards::Layout layout = reserve(shard_path(store, shard), size, fingerprints.size());
  const File file(shard_path(store, shard), O_WRONLY);
  for (size_t i = 0; i < images.size(); ++i)
    file.write_at(layout.pixels.start + places[i].offset, bytes_of(images[i].pixels));
  file.write_at(layout.fingerprints.start, bytes_of(fingerprints));
  file.sync();
  return places;
}

Image Shards::image(const Place& place, int height, int width) const {
  Image image{height, width, std::vector<uint8_t>(static_cast<size_t>(height) * width)};
  read(place.shard, &Layout::pixels, place.offset, image.pixels.data(), image.pixels.size());
  return image;
}

Fingerprint Shards::fingerprint(const Place& place) const {
  Fingerprint print;
  read(place.shard, &Layout::fingerprints, place.slot * sizeof print, &print, sizeof print);
  return print;
}

void Shards::read(int shard, Extent Layout::* dataset, uint64_t offset, void* into, size_t size) const {
  const fs::path path = shard_path(store_, shard);
  Extent extent;
  {
    const std::scoped_lock lock(mutex_);
    if (!layouts_.contains(shard))
      with_hdf5(path, false, [&](HighFive::File& file) { layouts_.emplace(shard, layout_of(file)); });
    extent = layouts_.at(shard).*dataset;
  }
  if (offset > extent.size || size > extent.size - offset)
    throw Damaged(path.string() + " does not fit the store's index; ingest the images again");
  // Opened for each read: a large store has more shards than a process may hold open.
  File(path, O_RDONLY).read_at(extent.start + offset, into, size);
}

}  // namespace consilium::data
