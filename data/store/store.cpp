#include "data/store/store.h"

#include <algorithm>

#include "base/damaged.h"
#include "base/digest.h"
#include "base/parallel.h"
#include "data/images/prepare.h"
#include "data/store/shards.h"

namespace consilium::data {
namespace {

Image checked(Image image, const auto& owner, const fs::path& store) {
  if (pixel_digest(image) != owner.digest)
    throw Damaged("the pixels of " + owner.id + " in " + store.string() +
                  " are damaged; ingest the images again");
  return image;
}

}  // namespace

bool is_store(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(index_path(path), ignored);
}

Store::Store(const fs::path& folder) : folder_(folder), shards_(std::make_shared<Shards>(folder)) {
  if (!is_store(folder)) throw InputError(folder.string() + " is not a store; 'consilium ingest' makes one");
  index_ = read_index(folder);
}

Store::Store(const fs::path& folder, Index index)
    : folder_(folder), index_(std::move(index)), shards_(std::make_shared<Shards>(folder)) {}

Image Store::image(int row) const {
  const Sample& sample = samples().at(row);
  return checked(shards_->image(index_.places[row], sample.height, sample.width), sample, folder_);
}

std::span<const Mask> Store::masks(int row) const {
  return std::ranges::equal_range(index_.masks, row, {}, &Mask::row);
}

Image Store::image(const Mask& mask) const {
  const Sample& sample = samples().at(mask.row);
  const Place place{.shard = mask.shard, .offset = mask.offset};
  return checked(shards_->image(place, sample.height, sample.width), mask, folder_);
}

std::vector<Image> Store::lungs(int row) const {
  std::vector<Image> images;
  const std::string& id = samples().at(row).id;
  for (const Mask& mask : masks(row))
    if (marks_lungs(mask.id, id)) images.push_back(image(mask));
  if (images.empty()) throw InputError(id + " has no lung mask, which preprocess.lungs needs");
  return images;
}

Fingerprint Store::fingerprint(int row) const {
  // The fingerprints in a store of version 1 are of that version too.
  if (index_.version < 2) return data::fingerprint(image(row));
  const Fingerprint stored = shards_->fingerprint(index_.places.at(row));
  // It has no checksum, but follows from the pixels, which have one.
  const bool zeroed = bytes_of(std::span(&stored, 1)).find_first_not_of('\0') == std::string_view::npos;
  return zeroed ? data::fingerprint(image(row)) : stored;
}

void write_pixels(const Store& store, std::span<const int> rows, int height, int width, const fs::path& path,
                  const Preprocess& preprocess) {
  NewFile target(path);
  const size_t size = static_cast<size_t>(height) * width;
  // Writes to one file take turns in the kernel, so each carries several images.
  const size_t block = std::clamp<size_t>((1 << 20) / size, 1, 32);
  parallel_for((rows.size() + block - 1) / block, [&](size_t number) {
    const size_t first = number * block;
    std::string bytes;
    bytes.reserve(block * size);
    for (const int row : rows.subspan(first, std::min(block, rows.size() - first))) {
      const std::vector<Image> lungs = preprocess.lungs ? store.lungs(row) : std::vector<Image>();
      bytes += bytes_of(prepare(store.image(row), lungs, preprocess, height, width).pixels);
    }
    target.file().write_at(first * size, bytes);
  });
  target.commit_unsynced();
}

}  // namespace consilium::data
