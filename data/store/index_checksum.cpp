#include "data/store/index_checksum.h"

#include <algorithm>

#include "base/digest.h"

namespace consilium::data {
namespace {

constexpr size_t block_size = 512;

std::string block_for(std::string_view content) {
  std::string block = "consilium.checksum " + digest(content);
  block.resize(block_size);
  return block;
}

}  // namespace

void write_with_checksum(const fs::path& hdf5, const fs::path& path) {
  const MappedFile content(hdf5);
  NewFile file(path);
  file.append(block_for(content.bytes()));
  file.append(content.bytes());
  file.commit();
}

bool matches_checksum(const fs::path& path) {
  const MappedFile file(path);
  const std::string_view bytes = file.bytes();
  return bytes.starts_with("\x89HDF") ||
         bytes.starts_with(block_for(bytes.substr(std::min(block_size, bytes.size()))));
}

}  // namespace consilium::data
