#include "trainer/training/pixel_source.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <fcntl.h>

#include "trainer/engine/augment.h"

namespace consilium::trainer {

PixelSource::PixelSource(const study::Job& job, int height, int width, const Device& device,
                         int64_t resident_bytes, const data::Preprocess& preprocess)
    : file_(study::pixels_path(job, height, width, preprocess), O_RDONLY),
      height_(height),
      width_(width),
      place_(device.place) {
  const int64_t images = job.targets.size();
  TORCH_CHECK(file_.size() == images * height * width, file_.path().string(),
              " does not hold the job's images");
  if (!place_.is_cuda() || file_.size() > resident_bytes) return;
  const MappedFile mapped(file_.path());
  resident_ =
      at::from_blob(const_cast<char*>(mapped.bytes().data()), {images, height, width}, at::kByte).to(place_);
}

void PixelSource::fill(std::span<const study::Example> examples, const study::Augment& augment,
                       const at::Tensor& grey) const {
  if (resident_.defined()) return render(resident_, examples, augment, grey);
  const int64_t size = int64_t{height_} * width_;
  const at::Tensor batch = at::empty({std::ssize(examples), height_, width_},
                                     at::TensorOptions(at::kByte).pinned_memory(place_.is_cuda()));
  std::vector<study::Example> in_batch(examples.begin(), examples.end());
  for (size_t i = 0; i < examples.size(); ++i) {
    file_.read_at(examples[i].image * size, batch.data_ptr<uint8_t>() + i * size, size);
    in_batch[i].image = i;
  }
  render(batch.to(place_, /*non_blocking=*/true), in_batch, augment, grey);
}

at::Tensor PixelSource::images(std::span<const study::Example> examples,
                               const study::Augment& augment) const {
  at::Tensor grey =
      at::empty({std::ssize(examples), height_, width_, 1}, at::TensorOptions(at::kFloat).device(place_));
  fill(examples, augment, grey);
  return grey;
}

}  // namespace consilium::trainer
