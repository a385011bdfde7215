#pragma once

#include <cstdint>
#include <optional>

#include "inference/trained.h"

namespace consilium::inference {

struct BundleOptions {
  std::string output;
  bool onnx = false;
  /// ONNX weights above this go to a file of their own. One protobuf message ends at 2048 MiB.
  int external_mib = 2000;
};

/// Writes a folder that open_trained() reads as it does a run: model files with each tensor once, and nothing
/// of any patient. Replaces an earlier bundle there. A member that holds training pixels, or that ONNX cannot
/// express, is an InputError that names it, before anything is written.
void write_bundle(const Trained& trained, const BundleOptions& options);

/// The model and fold that a bundle was made for. Nothing for any other folder.
std::optional<Choice> bundled_choice(const fs::path& folder);

}  // namespace consilium::inference
