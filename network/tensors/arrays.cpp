#include "network/tensors/arrays.h"

#include "base/damaged.h"
#include "network/tensors/array_formats.h"
#include "network/tensors/checksum.h"

namespace consilium::network {

size_t element_size(Element element) {
  switch (element) {
    case Element::UInt8:
      return 1;
    case Element::Float16:
    case Element::BFloat16:
      return 2;
    case Element::Float32:
    case Element::Int32:
      return 4;
    default:
      return 8;
  }
}

uint64_t element_count(const std::vector<int64_t>& shape) {
  constexpr int64_t most = int64_t{1} << 48;
  int64_t count = 1;
  for (const int64_t length : shape) {
    if (length < 0 || __builtin_mul_overflow(count, length, &count) || count > most)
      throw Unreadable("a tensor has an impossible shape");
  }
  return count;
}

Array own_array(Element element, std::vector<int64_t> shape, std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return {element, std::move(shape), *owner, owner};
}

void keep_alive(Array& array, const std::shared_ptr<const MappedFile>& file) {
  if (array.owner) return;
  if (reinterpret_cast<uintptr_t>(array.bytes.data()) % element_size(array.element) == 0)
    array.owner = file;
  else
    array = own_array(array.element, array.shape, std::string(array.bytes));
}

namespace {

Arrays map_arrays(const fs::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  try {
    Arrays arrays =
        is_torch_file(file->bytes()) ? parse_torch(file->bytes()) : parse_safetensors(file->bytes());
    for (auto& [name, array] : arrays.tensors) keep_alive(array, file);
    return arrays;
  } catch (const Unreadable& error) {
    throw Damaged("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace

Arrays read_arrays(const fs::path& path) {
  Arrays arrays = map_arrays(path);
  const auto checksum = arrays.metadata.find(checksum_key);
  if (checksum != arrays.metadata.end() && checksum->second != checksum_of(arrays))
    throw Damaged(path.string() + " is damaged: it does not match its checksum" + damage_remedy);
  return arrays;
}

std::map<std::string, std::string> read_metadata(const fs::path& path) { return map_arrays(path).metadata; }

const Array& tensor_of(const Arrays& arrays, const std::string& name, Element element, const fs::path& path) {
  const auto found = arrays.tensors.find(name);
  if (found == arrays.tensors.end() || found->second.element != element)
    throw Damaged(path.string() + " lacks the tensor '" + name + "'");
  return found->second;
}

}  // namespace consilium::network
