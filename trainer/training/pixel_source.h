#pragma once

#include <span>

#include "study/fits/sampling.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// A job's images at one size. They stay on a GPU if they fit. Otherwise each batch is read from the file, so
/// memory does not grow with the data.
class PixelSource {
 public:
  PixelSource(const study::Job& job, int height, int width, const Device& device, int64_t resident_bytes,
              const data::Preprocess& preprocess = {});

  /// Fills the first rows of `grey`, float32 [images, height, width, 1].
  void fill(std::span<const study::Example> examples, const study::Augment& augment,
            const at::Tensor& grey) const;
  at::Tensor images(std::span<const study::Example> examples, const study::Augment& augment) const;

 private:
  File file_;
  int height_, width_;
  at::Device place_;
  at::Tensor resident_;
};

}  // namespace consilium::trainer
