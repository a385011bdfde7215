#pragma once

#include <string>
#include <vector>

#include "launcher/onnx/writer.h"
#include "trainer/model/graph.h"

namespace consilium::launcher::onnx {

/// Adds a graph as it runs at inference, and returns its outputs. Every value is [images, channels, height,
/// width]. A lone input is named "image"; several are named by their size, as in "image_224x224".
std::vector<std::string> add_layers(Writer& writer, const trainer::Graph& graph,
                                    const trainer::Arrays& weights);

}  // namespace consilium::launcher::onnx
