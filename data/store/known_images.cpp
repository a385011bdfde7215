#include "data/store/known_images.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_set>
#include <utility>

#include "base/damaged.h"
#include "base/digest.h"
#include "data/copies/search.h"

namespace consilium::data {
namespace {

// The file is this heading, the sorted digests, the fingerprints and, from version 2 on, a digest of all
// that.
struct Heading {
  std::array<char, 8> kind = {'C', 'S', 'L', 'K', 'N', 'O', 'W', 'N'};
  uint64_t version = fingerprint_version, digests = 0, fingerprints = 0;
};
constexpr size_t digest_size = 32;

Heading read_heading(std::string_view bytes, const fs::path& path) {
  Heading heading{{}};
  if (bytes.size() >= sizeof heading) std::memcpy(&heading, bytes.data(), sizeof heading);
  if (heading.kind == Heading().kind && heading.version > fingerprint_version)
    throw InputError(path.string() + " needs a newer Consilium");
  const size_t size =
      sizeof heading + heading.digests * digest_size + heading.fingerprints * sizeof(Fingerprint);
  if (heading.kind != Heading().kind ||
      std::max({heading.digests, heading.fingerprints, size}) > bytes.size() ||
      bytes.substr(size) != (heading.version == 1 ? "" : digest(bytes.substr(0, size))) ||
      bytes.substr(sizeof heading, heading.digests * digest_size).find('\0') != std::string_view::npos)
    throw Damaged(path.string() + " is damaged" + damage_remedy);
  return heading;
}

}  // namespace

void write_known_images(const Store& store, std::span<const int> rows, const fs::path& path) {
  std::vector<std::string> digests;
  for (const int row : rows) digests.push_back(store.samples().at(row).digest);
  std::ranges::sort(digests);
  std::string bytes(bytes_of(std::array{Heading{.digests = rows.size(), .fingerprints = rows.size()}}));
  for (const std::string& one : digests) bytes += one;
  NewFile file(path);
  for (const int row : rows) {
    bytes += bytes_of(std::array{store.fingerprint(row)});
    if (bytes.size() > 1 << 20) file.append(std::exchange(bytes, {}));
  }
  file.append(bytes);
  file.append(digest(MappedFile(file.file().path()).bytes()));
  file.commit();
}

void write_known_digests(const fs::path& known_images, const fs::path& path) {
  const MappedFile from(known_images);
  const Heading heading{.digests = read_heading(from.bytes(), known_images).digests};
  std::string bytes(bytes_of(std::array{heading}));
  bytes += from.bytes().substr(sizeof heading, heading.digests * digest_size);
  write_file(path, bytes + digest(bytes));
}

struct KnownImages::Content {
  MappedFile file;
  std::unordered_set<std::string_view> digests;
  std::optional<CopyIndex> copies;
  int version = 0;

  explicit Content(const fs::path& path) : file(path) {
    const Heading heading = read_heading(file.bytes(), path);
    std::string_view rest = file.bytes().substr(sizeof heading);
    for (size_t i = 0; i < heading.digests; ++i, rest.remove_prefix(digest_size))
      digests.insert(rest.substr(0, digest_size));
    if (heading.fingerprints == 0) return;
    version = static_cast<int>(heading.version);
    copies.emplace(heading.fingerprints, [rest](int image) {
      Fingerprint print;
      std::memcpy(&print, rest.data() + image * sizeof print, sizeof print);
      return print;
    });
  }
};

KnownImages::KnownImages(const fs::path& path) : content_(std::make_shared<Content>(path)) {}

bool KnownImages::contains(const Image& image) const {
  return content_->digests.contains(pixel_digest(image)) ||
         (content_->copies && content_->copies->has_copy_of(fingerprint(image, content_->version)));
}

bool KnownImages::finds_altered_copies() const { return content_->copies.has_value(); }

}  // namespace consilium::data
