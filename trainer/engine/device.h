#pragma once

#include <ATen/core/Tensor.h>

#include <string>

namespace consilium::trainer {

/// Where and in which precision a worker computes.
struct Device {
  at::Device place = at::kCPU;
  at::ScalarType type = at::kFloat;  ///< Of activations: float or bfloat16.
  std::string card;                  ///< A GPU's name.
  int64_t free_bytes = 0;            ///< A GPU's free memory when it was opened.
  bool is_slice = false;             ///< Of a card under MIG. NCCL cannot join those.

  at::TensorOptions options() const { return at::TensorOptions(type).device(place); }
  at::TensorOptions floats() const { return at::TensorOptions(at::kFloat).device(place); }
  std::string precision() const { return type == at::kFloat ? "fp32" : "bf16"; }
  std::string name() const { return place.is_cuda() ? card : "cpu"; }
};

/// Picks a device and sets the process up for it. `device` is "auto", "cpu" or "cuda", and `precision` is
/// "auto", "bf16" or "fp32". Asking for a GPU, or for bf16, where there is none is an InputError. So is a GPU
/// that is there and cannot be used, unless the CPU was asked for.
Device open_device(const std::string& device, const std::string& precision, int threads, int local_rank = 0);

}  // namespace consilium::trainer
