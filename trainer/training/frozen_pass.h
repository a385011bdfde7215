#pragma once

#include <optional>

#include "trainer/engine/inference.h"
#include "trainer/engine/stream.h"
#include "trainer/training/chunk_folder.h"
#include "trainer/training/context.h"
#include "trainer/training/pixel_source.h"

namespace consilium::trainer {

/// Features of some examples, one tensor for each of a frozen prefix's outputs.
struct Chunk {
  std::vector<at::Tensor> tensors;
  Fence ready;
};

/// Turns examples into a frozen prefix's features, in a stream of its own. The weights are loaded when first
/// needed, which is never if other workers have done all the work.
class FrozenPass {
 public:
  /// `fit` is any that has this frozen prefix as its trunk number `trunk`.
  FrozenPass(const Context& context, const study::FrozenPrefix& frozen_prefix, const study::Fit& fit,
             int trunk, const PixelSource& pixels);

  Chunk compute(std::span<const study::Example> examples, const study::Augment& augment);
  /// From and to the bytes of a chunk's tensors, one after the other.
  Chunk load(const ChunkBytes& file, int64_t examples) const;
  std::vector<at::Tensor> on_host(const Chunk& chunk) const;

  const study::FrozenPrefix& frozen_prefix() const { return frozen_prefix_; }
  bool has_int8_layers() const { return !int8_layers_.empty(); }
  /// Enough to keep the device busy and files few; little enough to divide the work and to stop soon.
  int chunk_size() const { return chunk_size_; }

 private:
  const Context& context_;
  const study::FrozenPrefix& frozen_prefix_;
  const study::Fit& fit_;
  int trunk_, chunk_size_;
  const PixelSource& pixels_;
  network::LayerNames int8_layers_;
  Stream stream_;
  std::optional<Inference> inference_;
};

}  // namespace consilium::trainer
