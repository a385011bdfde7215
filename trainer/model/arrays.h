#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::trainer {

enum class Element { Float32, Float16, BFloat16, Float64, Int64, Int32, UInt8 };

/// A contiguous, read-only tensor that needs no LibTorch.
struct Array {
  Element element = Element::Float32;
  std::vector<int64_t> shape;
  std::string_view bytes;
  std::shared_ptr<const void> owner;  ///< Keeps `bytes` alive.
};

/// The content of a safetensors file.
struct Arrays {
  std::map<std::string, Array> tensors;
  std::map<std::string, std::string> metadata;
};

/// Maps a safetensors file or a PyTorch state dict, told apart by content. Runs no code from the file.
/// A damaged file is an InputError.
Arrays read_arrays(const fs::path& path);

/// Writes safetensors, whole or not at all.
void write_arrays(const fs::path& path, const Arrays& arrays);

}  // namespace consilium::trainer
