#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>
#include <c10/core/StreamGuard.h>

#include <deque>
#include <memory>

namespace consilium::trainer {

/// Marks a point in a stream's work that other streams can wait for. Null on a CPU.
using Fence = std::shared_ptr<c10::Event>;

/// Work that runs in order, beside that of other streams: a CUDA stream. On a CPU all work is done at once,
/// and a stream does nothing.
class Stream {
 public:
  /// Up to 32 streams of each kind are apart from each other. An `urgent` one's work goes first.
  explicit Stream(at::Device place, bool urgent = false);

  /// Launches go to this stream while the result lives.
  [[nodiscard]] c10::OptionalStreamGuard enter() const { return c10::OptionalStreamGuard(stream_); }

  Fence fence() const;
  /// Lets this stream read tensors that another made before `ready`, and keeps their memory until it has.
  void borrow(const std::vector<at::Tensor>& tensors, const Fence& ready) const;
  /// Call after each batch. Holds the host back while it is more than a few batches ahead of the device, so
  /// that a checkpoint need not wait for hundreds.
  void limit_queue();
  /// Blocks the host.
  void finish() const;

 private:
  std::optional<c10::Stream> stream_;
  std::deque<Fence> queued_;
};

}  // namespace consilium::trainer
