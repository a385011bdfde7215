#include "trainer/serve/answers.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>

#include <format>

#include "base/error.h"
#include "trainer/engine/augment.h"

namespace consilium::trainer {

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
