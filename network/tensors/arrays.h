#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::network {

enum class Element { Float32, Float16, BFloat16, Float64, Int64, Int32, UInt8 };

/// A contiguous, read-only tensor that needs no LibTorch.
struct Array {
  Element element = Element::Float32;
  std::vector<int64_t> shape;
  std::string_view bytes;
  std::shared_ptr<const void> owner;  ///< Keeps `bytes` alive.
};

size_t element_size(Element element);

/// An array that owns `bytes`.
Array own_array(Element element, std::vector<int64_t> shape, std::string bytes);

/// The array's values. `Value` is the type of its elements.
template <class Value>
std::span<const Value> values_of(const Array& array) {
  return {reinterpret_cast<const Value*>(array.bytes.data()), array.bytes.size() / sizeof(Value)};
}

/// The content of a safetensors file.
struct Arrays {
  std::map<std::string, Array> tensors;
  std::map<std::string, std::string> metadata;
};

/// Maps a safetensors file or a PyTorch state dict, told apart by content. Runs no code from the file.
/// A damaged file is an InputError. Leaves out tensors of other element types, and joins the keys of nested
/// dictionaries with dots.
Arrays read_arrays(const fs::path& path);

/// Writes safetensors, whole or not at all.
void write_arrays(const fs::path& path, const Arrays& arrays);

/// The tensor `name` of a file at `path`. Any other element type, or none of that name, is an InputError.
const Array& tensor_of(const Arrays& arrays, const std::string& name, Element element, const fs::path& path);

}  // namespace consilium::network
