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
  bool int8 = false;  ///< Whether the frozen layers that network::int8_layers() names multiply in int8.

  at::TensorOptions options() const { return at::TensorOptions(type).device(place); }
  at::TensorOptions floats() const { return at::TensorOptions(at::kFloat).device(place); }
  /// Of a network, which may have layers for int8.
  std::string precision(bool has_int8_layers = false) const {
    return type == at::kFloat ? "fp32" : int8 && has_int8_layers ? "int8" : "bf16";
  }
  std::string name() const { return place.is_cuda() ? card : "cpu"; }
};

/// Picks a device and sets the process up for it. `device` is "auto", "cpu" or "cuda", and `precision` is
/// "auto", "bf16" or "fp32". Only "auto" allows int8. Asking for a GPU, or for bf16, where there is none is
/// an InputError. So is a GPU that is there and cannot be used, unless the CPU was asked for.
Device open_device(const std::string& device, const std::string& precision, int threads, int local_rank = 0);

}  // namespace consilium::trainer
