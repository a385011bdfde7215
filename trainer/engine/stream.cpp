#include "trainer/engine/stream.h"

#include <c10/core/impl/VirtualGuardImpl.h>

namespace consilium::trainer {

Stream::Stream(at::Device place, bool urgent) {
  if (place.is_cuda())
    stream_ = c10::impl::VirtualGuardImpl(place.type()).getStreamFromGlobalPool(place, urgent);
}

Fence Stream::fence() const {
  if (!stream_) return nullptr;
  auto event = std::make_shared<c10::Event>(stream_->device_type());
  event->record(*stream_);
  return event;
}

void Stream::borrow(const std::vector<at::Tensor>& tensors, const Fence& ready) const {
  if (!stream_) return;
  ready->block(*stream_);
  for (const at::Tensor& tensor : tensors) tensor.record_stream(*stream_);
}

void Stream::limit_queue() {
  constexpr size_t most_batches = 4;
  if (!stream_) return;
  queued_.push_back(fence());
  if (queued_.size() < most_batches) return;
  queued_.front()->synchronize();
  queued_.pop_front();
}

void Stream::finish() const {
  if (stream_) stream_->synchronize();
}

}  // namespace consilium::trainer
