#include "trainer/training/frozen_pass.h"

#include <ATen/ops/from_blob.h>

#include <algorithm>
#include <ranges>

#include "network/columns.h"
#include "trainer/engine/columns.h"
#include "trainer/training/first_weights.h"

namespace consilium::trainer {

FrozenPass::FrozenPass(const Context& context, const study::FrozenPrefix& frozen_prefix,
                       const study::Fit& fit, int trunk, const PixelSource& pixels)
    : context_(context),
      frozen_prefix_(frozen_prefix),
      fit_(fit),
      trunk_(trunk),
      pixels_(pixels),
      int8_layers_(network::int8_layers(frozen_prefix.graph)),
      stream_(context.device.place, /*urgent=*/true) {
  constexpr double chunk_flops = 1e11;
  const int batch = inference_batch(frozen_prefix.graph, context.device);
  const int examples =
      context.device.place.is_cuda() ? batch : std::clamp(chunk_flops / (frozen_prefix.flops + 1), 1.0, 64.0);
  chunk_size_ = (examples + batch - 1) / batch * batch;
}

Chunk FrozenPass::compute(std::span<const study::Example> examples, const study::Augment& augment) {
  const auto guard = stream_.enter();
  if (!inference_)
    inference_.emplace(frozen_prefix_.graph,
                       frozen_weights(context_.job, fit_, trunk_, context_.device.place), context_.device,
                       int8_layers_);
  const network::Node& input = frozen_prefix_.graph.nodes[0];
  const auto images = std::views::transform(examples, &study::Example::image);
  const at::Tensor given =
      network::takes_column(input)
          ? to_tensor(context_.job.columns.at(input.name).select(images), context_.device.place)
          : pixels_.images(examples, augment);
  auto tensors = as_features((*inference_)({given}), frozen_prefix_.graph, context_.device);
  return {std::move(tensors), stream_.fence()};
}

Chunk FrozenPass::load(const ChunkBytes& file, int64_t examples) const {
  const auto guard = stream_.enter();
  const Device& device = context_.device;
  TORCH_CHECK(file.bytes.size() == examples * frozen_prefix_.values * at::elementSize(device.type),
              "a file of frozen features is damaged");
  Chunk chunk;
  char* next = const_cast<char*>(file.bytes.data());
  for (const int output : frozen_prefix_.graph.outputs) {
    const network::Shape& shape = frozen_prefix_.graph.nodes[output].shape;
    const at::Tensor mapped = at::from_blob(
        next, {examples, shape.height, shape.width, shape.channels}, [file](void*) {}, device.type);
    chunk.tensors.push_back(mapped.to(device.place));
    next += mapped.nbytes();
  }
  chunk.ready = stream_.fence();
  return chunk;
}

std::vector<at::Tensor> FrozenPass::on_host(const Chunk& chunk) const {
  const auto guard = stream_.enter();
  std::vector<at::Tensor> tensors = chunk.tensors;
  for (at::Tensor& tensor : tensors) tensor = tensor.cpu();
  return tensors;
}

}  // namespace consilium::trainer
