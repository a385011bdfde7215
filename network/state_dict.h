#pragma once

#include <string>

#include "network/graph.h"
#include "network/tensors/arrays.h"

namespace consilium::network {

/// In the metadata of read_state_dict()'s result if the file's first convolution has one channel. The result
/// is then right only where all three colours are scaled alike.
inline constexpr const char* grey_stem = "grey_stem";

/// Exactly the tensors of `graph`, under its names and in its shapes, from a file of weights made elsewhere.
/// Sees through the usual differences: a checkpoint's "state_dict", a "module." prefix, 1 x 1 kernels saved
/// as matrices, and all that foreign_tensors.h converts. A missing or misshapen tensor is an InputError that
/// names it. Touches no other values than those it converts, so it also serves as a quick check.
Arrays read_state_dict(const fs::path& path, const Graph& graph);

/// Names a file of weights by its whole content, in some milliseconds for each 100 MB.
std::string weights_digest(const fs::path& path);

}  // namespace consilium::network
