#pragma once

#include <string>
#include <vector>

#include "network/network.h"
#include "network/tensors/arrays.h"
#include "targets/link.h"

namespace consilium::network {

/// A trained network as a safetensors file whose metadata describes it, with a format version.
struct ModelFile {
  Network network;
  Arrays weights;  ///< float32, under the names of join(network).

  /// Frozen weights that many models have in common are saved once.
  struct Shared {
    std::string file;    ///< Relative to the model file's folder. Holds names without the prefix.
    std::string prefix;  ///< The trunk's.
  };
  std::vector<Shared> shared;
  std::string precision;  ///< "fp32", "bf16" or, with int8_layers(), "int8": that of its saved predictions.
  targets::Link link = targets::Link::softmax;
};

/// `model.weights` holds what `model.shared` does not.
void write_model(const fs::path& path, const ModelFile& model);

/// The result's `weights` hold everything, the shared files' tensors too.
ModelFile read_model(const fs::path& path);

/// The files of shared weights that a model file refers to, whether or not they exist.
std::vector<fs::path> shared_files(const fs::path& path);

/// Whether write_model() wrote the file that `arrays` came from.
bool is_model_file(const Arrays& arrays);

}  // namespace consilium::network
