#include "network/tensors/checksum.h"

#include "base/damaged.h"
#include "base/digest.h"

namespace consilium::network {

std::string checksum_of(const Arrays& arrays) {
  std::string parts;
  for (const auto& [key, value] : arrays.metadata)
    if (key != checksum_key) parts += digest(key) + digest(value);
  for (const auto& [name, array] : arrays.tensors)
    parts += digest(name) + std::to_string(static_cast<int>(array.element)) + digest(bytes_of(array.shape)) +
             digest(array.bytes);
  return digest(parts);
}

void refuse_zeroed_weights(const Arrays& file, const fs::path& path, const std::string& only) {
  constexpr size_t least_bytes = 256;
  if (file.metadata.contains(checksum_key)) return;
  for (const auto& [name, array] : file.tensors) {
    if (array.shape.size() < 2 || array.bytes.size() < least_bytes || (!only.empty() && name != only))
      continue;
    if (array.bytes.find_first_not_of('\0', array.bytes.size() / 2) == std::string_view::npos)
      throw Damaged(path.string() + " is damaged: the tensor '" + name + "' ends in zeros" + damage_remedy);
  }
}

}  // namespace consilium::network
