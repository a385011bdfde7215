#pragma once

#include <string>
#include <vector>

#include "network/graph.h"
#include "network/onnx/writer.h"

namespace consilium::network::onnx {

/// Adds a graph as it runs at inference, and returns its outputs. Every value is [images, channels, height,
/// width]. A lone input is named "image"; several are named by their size, as in "image_224x224".
std::vector<std::string> add_layers(Writer& writer, const Graph& graph, const Arrays& weights);

}  // namespace consilium::network::onnx
