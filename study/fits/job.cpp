#include "study/fits/job.h"

#include <format>

namespace consilium::study {
namespace {

/// Enough of a digest to tell apart the files of one folder.
std::string_view start_of(std::string_view digest) { return digest.substr(0, 12); }

}  // namespace

std::string preprocess_key(const data::Preprocess& preprocess) {
  // The binding stops the build when Preprocess gains a field.
  const auto& [crop, pad, equalise, lungs] = preprocess;
  return preprocess == data::Preprocess{} ? "" : std::format("-{}-{}-{}-{}", crop, pad, equalise, lungs);
}

fs::path pixels_path(const Job& job, int height, int width, const data::Preprocess& preprocess) {
  return job.scratch / std::format("pixels-{}x{}-{}{}", height, width, start_of(job.data_digest),
                                   preprocess_key(preprocess));
}

fs::path model_path(const Fit& fit, const Output& output) {
  return fs::path("models") / output.model /
         std::format("fold{}-{}.safetensors", fit.fold, start_of(fit.key));
}

fs::path checkpoint_path(const Job& job, const Fit& fit) { return job.scratch / "checkpoints" / fit.key; }

}  // namespace consilium::study
