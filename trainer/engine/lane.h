#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <memory>

namespace consilium::trainer {

/// Marks a point in a lane's work that other lanes can wait for. Null on a CPU.
using Fence = std::shared_ptr<c10::Event>;

/// Work that runs in order, beside that of other lanes: a CUDA stream. On a CPU all work is done at once, and
/// a lane does nothing.
class Lane {
 public:
  /// Up to 32 lanes of each kind are apart from each other. An `urgent` one's work goes first.
  explicit Lane(at::Device place, bool urgent = false);

  /// Launches go to this lane while the result lives.
  [[nodiscard]] c10::OptionalStreamGuard enter() const { return c10::OptionalStreamGuard(stream_); }

  Fence fence() const;
  /// Lets this lane read tensors that another made before `ready`, and keeps their memory until it has.
  void borrow(const std::vector<at::Tensor>& tensors, const Fence& ready) const;
  /// Blocks the host.
  void finish() const;

 private:
  std::optional<c10::Stream> stream_;
};

}  // namespace consilium::trainer
