#include "trainer/serve/answers.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <format>
#include <ranges>

#include "base/error.h"
#include "network/columns.h"
#include "trainer/engine/augment.h"
#include "trainer/engine/columns.h"

namespace consilium::trainer {
namespace {

at::Tensor grey_images(const Request& request, int first, int count, const Device& device,
                       uint64_t augmentation) {
  const at::Tensor all = at::from_blob(const_cast<char*>(request.pixels.data()),
                                       {request.images, request.height, request.width}, at::kByte);
  const at::Tensor pixels = all.slice(0, first, first + count).to(device.place);
  std::vector<study::Example> examples(pixels.size(0));
  for (int i = 0; i < pixels.size(0); ++i) examples[i] = {i, augmentation};
  at::Tensor grey = at::empty({pixels.size(0), request.height, request.width, 1}, device.floats());
  render(pixels, examples, request.test_augment.augment, grey);
  return grey;
}

}  // namespace

std::vector<at::Tensor> inputs_for(const network::Graph& graph, const Request& request, int first, int count,
                                   const Device& device, uint64_t augmentation) {
  const auto images = std::views::iota(first, std::min(first + count, request.images));
  std::vector<at::Tensor> inputs;
  for (const network::Node& node : graph.nodes) {
    if (!node.is(network::op::input)) continue;
    const auto column = request.columns.find(node.name);
    if (network::takes_column(node) &&
        (column == request.columns.end() || column->second.width != node.shape.channels))
      throw InputError("a model takes the input " + node.name + ", but manifest.json says otherwise");
    inputs.push_back(network::takes_column(node) ? to_tensor(column->second.select(images), device.place)
                                                 : grey_images(request, first, count, device, augmentation));
  }
  return inputs;
}

network::ModelFile read_network(const fs::path& file, const Request& request) {
  network::ModelFile model = network::read_model(file);
  const network::Shape image = model.network.trunks.at(0).graph.nodes.at(0).shape;
  if (image.height != request.height || image.width != request.width)
    throw InputError(std::format("{} takes images of {} x {}, but manifest.json says {} x {}", file.string(),
                                 image.height, image.width, request.height, request.width));
  return model;
}

std::string bytes_of_tensor(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.cpu().contiguous();
  return {static_cast<const char*>(plain.const_data_ptr()), plain.nbytes()};
}

}  // namespace consilium::trainer
