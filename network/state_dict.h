#pragma once

#include <string>

#include "network/graph.h"
#include "network/tensors/arrays.h"

namespace consilium::network {

/// Exactly the tensors of `graph`, under its names and in its shapes, from a file of weights made elsewhere.
/// Sees through the usual differences: a checkpoint's "state_dict", a "module." prefix, torchvision's old
/// DenseNet names, and 1 x 1 kernels saved as matrices. A missing or misshapen tensor is an InputError that
/// names it. Touches no tensor's values in a contiguous file, so it also serves as a quick check.
Arrays read_state_dict(const fs::path& path, const Graph& graph);

/// Names a file of weights by its whole content, in some milliseconds for each 100 MB.
std::string weights_digest(const fs::path& path);

}  // namespace consilium::network
