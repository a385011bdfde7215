#pragma once

#include <span>

#include "study/fits/sampling.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// Fills the first rows of `grey`, float32 [images, height, width, 1], with one example each of `pixels`,
/// uint8 [images, height, width] on the same device. For test-time augmentation see test_augmentations().
void render(const at::Tensor& pixels, std::span<const study::Example> examples, const study::Augment& augment,
            const at::Tensor& grey);

}  // namespace consilium::trainer
