#pragma once

#include "inference/trained.h"
#include "network/onnx/writer.h"

namespace consilium::inference {

/// Writes the chosen model as one ONNX graph, from grey images in [0, 1] to "probabilities". Its parts must
/// be networks. Their common layers stand once.
void write_onnx(const Trained& trained, const fs::path& path, int64_t external_bytes);

}  // namespace consilium::inference
