#include "trainer/engine/augment.h"

#include <algorithm>

#include "trainer/engine/launch.h"

namespace consilium::trainer {

void render(const at::Tensor& pixels, std::span<const study::Example> examples, const study::Augment& augment,
            const at::Tensor& grey) {
  const int height = pixels.size(1), width = pixels.size(2);
  const bool retouches = augment.contrast > 0 || augment.gamma > 0 || augment.noise > 0 || augment.erase > 0;
  for (size_t begin = 0; begin < examples.size(); begin += kernels::images_per_launch) {
    const size_t count = std::min<size_t>(kernels::images_per_launch, examples.size() - begin);
    const at::Tensor lines = grey.narrow(0, begin, count).view({-1, width});
    KernelLaunch on(lines);
    kernels::Warp warp{
        .to = on(lines), .height = height, .width = width, .nearest_fill = augment.fill == "nearest"};
    kernels::Retouch retouch{.grey = warp.to, .height = height};
    for (size_t i = 0; i < count; ++i) {
      const study::Example& example = examples[begin + i];
      const study::Distortion augmentation = study::distortion(augment, example.augmentation, height, width);
      warp.images[i] = {.pixels = pixels.const_data_ptr<uint8_t>() + example.image * pixels.stride(0),
                        .brightness = augmentation.brightness};
      std::ranges::copy(augmentation.map, warp.images[i].map);
      const auto [top, left, rows, columns] = augmentation.erased;
      retouch.images[i] = {augmentation.gamma,
                           augmentation.contrast,
                           augmentation.noise,
                           augmentation.noise_key,
                           top,
                           left,
                           rows,
                           columns};
    }
    on.map(warp);
    if (retouches && std::ranges::any_of(examples, &study::Example::augmentation)) on.map(retouch);
  }
}

}  // namespace consilium::trainer
