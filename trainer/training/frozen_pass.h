#pragma once

#include <optional>

#include "trainer/engine/inference.h"
#include "trainer/engine/lane.h"
#include "trainer/training/context.h"
#include "trainer/training/pixel_source.h"

namespace consilium::trainer {

/// Features of some views, one tensor for each of a front's outputs.
struct Chunk {
  std::vector<at::Tensor> tensors;
  Fence ready;
};

/// Turns views into a front's features, in a lane of its own. The weights are loaded when first needed, which
/// is never if other workers have done all the work.
class FrozenPass {
 public:
  /// `fit` is any that has this front as its trunk number `trunk`.
  FrozenPass(const Context& context, const Front& front, const Fit& fit, int trunk,
             const PixelSource& pixels);

  Chunk compute(std::span<const View> views, const Augment& augment);
  /// From and to the bytes of a chunk's tensors, one after the other.
  Chunk load(const std::shared_ptr<MappedFile>& file, int64_t views) const;
  std::vector<at::Tensor> on_host(const Chunk& chunk) const;

  const Front& front() const { return front_; }
  /// Enough to keep the device busy and files few; little enough to divide the work and to stop soon.
  int chunk_views() const { return chunk_views_; }

 private:
  const Context& context_;
  const Front& front_;
  const Fit& fit_;
  int trunk_, chunk_views_;
  const PixelSource& pixels_;
  Lane lane_;
  std::optional<Inference> inference_;
};

}  // namespace consilium::trainer
