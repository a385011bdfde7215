#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

#include "cluster/group.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// Sums contiguous float32 tensors, in place, over the workers that train one fit.
class Replicas {
 public:
  virtual ~Replicas() = default;

  virtual void sum(const at::Tensor& values) = 0;
  /// Goes on in the background until wait().
  virtual void start_sum(const at::Tensor& values) = 0;
  virtual void wait() = 0;
};

/// MPI on CPUs, NCCL on GPUs, and null for a worker alone.
std::unique_ptr<Replicas> connect_replicas(const cluster::Group& group, const Device& device);

}  // namespace consilium::trainer
