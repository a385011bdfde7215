#pragma once

#include "launcher/onnx/writer.h"
#include "launcher/serve/trained.h"

namespace consilium::launcher::onnx {

/// Writes the chosen model as one ONNX graph, from grey images in [0, 1] to "probabilities". Its parts must
/// be networks. Their common layers stand once.
void write_ensemble(const Trained& trained, const fs::path& path, int64_t external_bytes);

}  // namespace consilium::launcher::onnx
