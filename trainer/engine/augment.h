#pragma once

#include <span>

#include "trainer/engine/device.h"
#include "trainer/model/sampling.h"

namespace consilium::trainer {

/// Fills the first rows of `grey`, float32 [images, height, width, 1], with one view each of `pixels`, uint8
/// [images, height, width] on the same device. For test-time augmentation see test_changes().
void render(const at::Tensor& pixels, std::span<const View> views, const Augment& augment,
            const at::Tensor& grey);

}  // namespace consilium::trainer
