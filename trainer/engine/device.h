#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace consilium::trainer {

/// Where and in which precision a worker computes.
struct Device {
  at::Device place = at::kCPU;
  at::ScalarType type = at::kFloat;  ///< Of activations: float, bfloat16 or, on a GPU, half.
  std::string card;                  ///< A GPU's name.
  int64_t free_bytes = 0;            ///< A GPU's free memory when it was opened.
  bool is_slice = false;             ///< Of a card under MIG. NCCL cannot join those.

  at::TensorOptions options() const { return at::TensorOptions(type).device(place); }
  at::TensorOptions floats() const { return at::TensorOptions(at::kFloat).device(place); }
  std::string precision() const { return type == at::kFloat ? "fp32" : type == at::kHalf ? "fp16" : "bf16"; }
  std::string name() const { return place.is_cuda() ? card : "cpu"; }
};

/// The type for `precision` ("auto", "bf16", "fp16" or "fp32") on hardware that has these. "auto" takes the
/// first of them that it has. One that it lacks is an InputError that names `hardware`.
at::ScalarType type_for(const std::string& precision, bool has_bf16, bool has_fp16,
                        const std::string& hardware);

/// Picks a device and sets the process up for it. `device` is "auto", "cpu" or "cuda". Asking for a GPU where
/// there is none is an InputError. So is "auto" where there is a GPU that cannot be used.
Device open_device(const std::string& device, const std::string& precision, int threads, int local_rank = 0);

}  // namespace consilium::trainer
