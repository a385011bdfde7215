#include "trainer/engine/stem.h"

#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>

#include "trainer/engine/launch.h"
#include "trainer/engine/plain_layers.h"

namespace consilium::trainer {

Stem::Stem(const network::Node& colour, const network::Node& convolution, const Device& device)
    : colour_(colour), patch_(convolution.kernel), centre_(colour.mean[1]), type_(device.type) {
  const network::Kernel& original = convolution.kernel;
  // A small kernel is one patch. A larger one spans several patches that tile the image.
  if (original.height * original.width > 16) {
    patch_.height = original.stride;
    // cuDNN's kernels take 32 channels at a time, which the kernel's whole width gives.
    if (!device.place.is_cuda()) patch_.width = original.stride;
  }
  kernel_ = {(original.height + patch_.height - 1) / patch_.height,
             (original.width + patch_.width - 1) / patch_.width};
  shape_ = {convolution.shape.height + kernel_.height - 1, convolution.shape.width + kernel_.width - 1,
            (2 * patch_.height * patch_.width + 7) / 8 * 8};

  const at::Tensor mapping =
      at::zeros({original.height, original.width, 3, kernel_.height, kernel_.width, shape_.channels});
  auto entries = mapping.accessor<float, 6>();
  for (int y = 0; y < original.height; ++y) {
    for (int x = 0; x < original.width; ++x) {
      for (int c = 0; c < 3; ++c) {
        auto channels = entries[y][x][c][y / patch_.height][x / patch_.width];
        const int tap = y % patch_.height * patch_.width + x % patch_.width;
        channels[2 * tap] = 1 / colour.deviation[c];
        channels[2 * tap + 1] = (centre_ - colour.mean[c]) / colour.deviation[c];
      }
    }
  }
  // From pinned memory, so that the host does not wait for the steps that the GPU has still to run.
  mapping_ = (device.place.is_cuda() ? mapping.pin_memory() : mapping)
                 .flatten(3)
                 .flatten(0, 2)
                 .to(device.place, /*non_blocking=*/true);
}

at::Tensor Stem::patches(const at::Tensor& grey) const {
  const at::Tensor image = grey_for(colour_, grey),
                   patches = new_map(grey.size(0), shape_, grey.options().dtype(type_));
  KernelLaunch on(patches, patches.numel() / shape_.channels, 1);
  on.map(kernels::GreyPatches{floats_of(image), on(patches), sliding(colour_.shape, shape_, patch_), centre_,
                              shape_.channels});
  return patches;
}

at::Tensor Stem::weight(const at::Tensor& original) const {
  return at::mm(original.flatten(1), mapping_).view({-1, kernel_.height, kernel_.width, shape_.channels});
}

void Stem::weight_gradient(const at::Tensor& gradient, const at::Tensor& original) const {
  at::Tensor rows = original.flatten(1);
  at::mm_out(rows, dense(gradient, at::kFloat).flatten(1), mapping_.t());
}

}  // namespace consilium::trainer
