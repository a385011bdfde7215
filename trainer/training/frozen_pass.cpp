#include "trainer/training/frozen_pass.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>

#include "trainer/training/first_weights.h"

namespace consilium::trainer {

FrozenPass::FrozenPass(const Context& context, const Front& front, const Fit& fit, int trunk,
                       const PixelSource& pixels)
    : context_(context),
      front_(front),
      fit_(fit),
      trunk_(trunk),
      pixels_(pixels),
      lane_(context.device.place, /*urgent=*/true) {
  constexpr double chunk_flops = 1e11;
  const int batch = inference_batch(front.graph, context.device);
  const int views =
      context.device.place.is_cuda() ? batch : std::clamp(chunk_flops / (front.flops + 1), 1.0, 64.0);
  chunk_views_ = (views + batch - 1) / batch * batch;
}

Chunk FrozenPass::compute(std::span<const View> views, const Augment& augment) {
  const auto guard = lane_.enter();
  if (!inference_)
    inference_.emplace(front_.graph, frozen_weights(context_.job, fit_, trunk_, context_.device.place),
                       context_.device);
  auto tensors = (*inference_)({pixels_.images(views, augment)});
  return {std::move(tensors), lane_.fence()};
}

Chunk FrozenPass::load(const std::shared_ptr<MappedFile>& file, int64_t views) const {
  const auto guard = lane_.enter();
  const Device& device = context_.device;
  TORCH_CHECK(file->bytes().size() == views * front_.values * at::elementSize(device.type),
              "a file of frozen features is damaged");
  Chunk chunk;
  char* next = const_cast<char*>(file->bytes().data());
  for (const int output : front_.graph.outputs) {
    const Shape& shape = front_.graph.nodes[output].shape;
    const at::Tensor mapped = at::from_blob(
        next, {views, shape.height, shape.width, shape.channels}, [file](void*) {}, device.type);
    chunk.tensors.push_back(mapped.to(device.place));
    next += mapped.nbytes();
  }
  chunk.ready = lane_.fence();
  return chunk;
}

std::vector<at::Tensor> FrozenPass::on_host(const Chunk& chunk) const {
  const auto guard = lane_.enter();
  std::vector<at::Tensor> tensors = chunk.tensors;
  for (at::Tensor& tensor : tensors) tensor = tensor.cpu();
  return tensors;
}

}  // namespace consilium::trainer
