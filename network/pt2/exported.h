#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "network/graph.h"
#include "network/tensors/arrays.h"

/// Networks that torch.export.save wrote. Nothing in such a file is run or unpickled. One that cannot be used
/// is an InputError that names the file, and the operator if that is the cause.
namespace consilium::network {

/// Whether a study's `backbone` names such a file.
inline bool is_exported(std::string_view backbone) { return backbone.ends_with(".pt2"); }

/// How the network's input is made from the grey image.
struct ExportedInput {
  int height = 0, width = 0;
  /// One number for all colours, or one for each. None: ImageNet's, or for one channel their average.
  std::vector<float> mean, deviation;
  bool standardise = false;
};

/// From the grey image to the network's result: a map, a row of tokens or features. Nodes and parameters have
/// the module's names. Checks the whole file.
Graph exported_graph(const fs::path& path, const ExportedInput& input);
/// The same from a file's content. Throws Unreadable.
Graph parse_exported(std::string_view file, const ExportedInput& input);

/// The height and width that the file was exported for. 0 for one that may vary.
std::array<int, 2> exported_size(const fs::path& path);

/// The tensors of a graph that exported_graph() made from this file.
Arrays exported_weights(const fs::path& path, const Graph& graph);

}  // namespace consilium::network
