#pragma once

#include <map>
#include <string>

#include "network/model_file.h"

namespace consilium::inference {

/// Takes the tensors that several models have, under the same name within a trunk, out of their `weights`,
/// and lists the files that hold them as their `shared`. Returns those files. Each tensor then stands once,
/// however deep each model froze its trunk. Both maps go by paths within one folder.
std::map<fs::path, network::Arrays> share_weights(std::map<fs::path, network::ModelFile>& models);

}  // namespace consilium::inference
