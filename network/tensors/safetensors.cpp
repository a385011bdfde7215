#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "network/tensors/array_formats.h"
#include "network/tensors/checksum.h"

namespace consilium::network {
namespace {

/// In the order of Element.
constexpr std::array<std::string_view, 7> type_names{"F32", "F16", "BF16", "F64", "I64", "I32", "U8"};
constexpr const char* metadata_key = "__metadata__";
constexpr size_t data_alignment = 64;

void add_tensor(Arrays& arrays, const std::string& name, const nlohmann::json& entry, std::string_view data) {
  const auto* type = std::ranges::find(type_names, entry.at("dtype").get<std::string>());
  if (type == type_names.end()) return;
  Array array{static_cast<Element>(type - type_names.begin()), entry.at("shape").get<std::vector<int64_t>>()};
  const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  array.bytes = Cursor(data).skip(begin).take(end - begin);
  if (array.bytes.size() != element_count(array.shape) * element_size(array.element))
    throw Unreadable("the tensor '" + name + "' does not fill its shape");
  arrays.tensors[name] = std::move(array);
}

}  // namespace

Arrays parse_safetensors(std::string_view file) {
  if (file.size() < 9 || file[8] != '{')
    throw Unreadable("it is neither safetensors nor a PyTorch state dict");
  Cursor cursor(file);
  const std::string_view text = cursor.take(cursor.read<uint64_t>());
  try {
    const nlohmann::json header = nlohmann::json::parse(text);
    Arrays arrays;
    for (const auto& [name, entry] : header.items()) {
      if (name != metadata_key)
        add_tensor(arrays, name, entry, cursor.rest());
      else if (!entry.is_null())
        entry.get_to(arrays.metadata);
    }
    return arrays;
  } catch (const nlohmann::json::exception&) {
    throw Unreadable("its list of tensors is damaged");
  }
}

void write_arrays(const fs::path& path, const Arrays& arrays) {
  nlohmann::json header = nlohmann::json::object();
  header[metadata_key] = arrays.metadata;
  header[metadata_key][checksum_key] = checksum_of(arrays);
  std::vector<std::string_view> contents;
  uint64_t offset = 0;
  // The format allows no gaps, so only this order keeps every tensor aligned.
  for (const size_t size : {8, 4, 2, 1}) {
    for (const auto& [name, array] : arrays.tensors) {
      if (element_size(array.element) != size) continue;
      if (array.bytes.size() != element_count(array.shape) * size)
        throw std::logic_error("the tensor '" + name + "' does not fill its shape");
      header[name] = {{"dtype", type_names[static_cast<size_t>(array.element)]},
                      {"shape", array.shape},
                      {"data_offsets", {offset, offset + array.bytes.size()}}};
      offset += array.bytes.size();
      contents.push_back(array.bytes);
    }
  }
  std::string text = header.dump();
  text.append(data_alignment - (sizeof offset + text.size()) % data_alignment, ' ');
  const std::array<uint64_t, 1> length{text.size()};
  NewFile file(path);
  file.append(bytes_of(length));
  file.append(text);
  for (const std::string_view bytes : contents) file.append(bytes);
  file.commit();
}

}  // namespace consilium::network
