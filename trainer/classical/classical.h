#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "study/fits/fit_result.h"
#include "study/fits/job.h"

namespace consilium::trainer {

/// Takes the share of the work that is done. Called on the caller's thread, and may throw to stop the work.
using Progress = std::function<void(double share)>;

/// Trains a fit that has `classical` set on the images in pixels_path(), saves it at each output's
/// model_path(), and scores its fold. Does not write the result, which is the same for any `threads`.
study::FitResult fit_classical(const study::Job& job, const study::Fit& fit, int threads,
                               const Progress& progress);

/// What a saved classical model says of itself.
struct ClassicalModel {
  study::ClassicalFit settings;
  int height = 0, width = 0;
  int classes = 0;
  /// Whether the file holds training images or their histograms, as nearest neighbours do.
  bool holds_training_pixels = false;
};

/// Whether a model file holds a classical model and not a network.
bool is_classical_model(const fs::path& path);
ClassicalModel inspect_classical(const fs::path& path);

/// Probabilities, row after row, for images of the model's size that lie one after the other.
std::vector<float> predict_classical(const fs::path& path, std::span<const uint8_t> images, int threads);

}  // namespace consilium::trainer
