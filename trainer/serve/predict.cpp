#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/parallel.h"
#include "trainer/classical/classical.h"
#include "trainer/engine/inference.h"
#include "trainer/model/merged.h"
#include "trainer/serve/answers.h"

namespace consilium::trainer {
namespace {

/// Networks run together until their weights pass this, which bounds memory for any ensemble.
constexpr int64_t most_weight_bytes = int64_t{3} << 29;

/// As many images as keep the largest map near the processor's cache, or fill a GPU.
int64_t batch_size(const Graph& graph, const Device& device) {
  int64_t largest = 1;
  for (const Node& node : graph.nodes) largest = std::max(largest, node.shape.size());
  return device.place.is_cpu() ? std::clamp<int64_t>((8 << 20) / largest, 4, 64)
                               : std::clamp<int64_t>((128 << 20) / largest, 16, 512);
}

/// [models, images, classes].
at::Tensor probabilities(const Inference& networks, const at::Tensor& images) {
  return at::stack(networks({images})).flatten(2).softmax(2);
}

std::string run_networks(const Merged& merged, const Request& request, const Device& device) {
  const Inference networks(merged.graph(), to_weights(merged.weights()), device);
  const int64_t batch = batch_size(merged.graph(), device);
  std::vector<at::Tensor> parts;
  for (int64_t first = 0; first < std::ssize(request.image_keys); first += batch)
    parts.push_back(probabilities(networks, grey_images(request, first, batch, device)));
  return bytes_of_tensor(at::cat(parts, 1));
}

}  // namespace

std::string answer_predict(const Request& request, const Device& device) {
  std::string answer;
  Merged waiting;
  const auto run_waiting = [&] {
    if (!waiting.graph().outputs.empty()) answer += run_networks(std::exchange(waiting, {}), request, device);
  };
  for (const std::string& file : request.models) {
    if (is_classical_model(file)) {
      run_waiting();
      const std::span pixels(reinterpret_cast<const uint8_t*>(request.pixels.data()), request.pixels.size());
      answer += bytes_of(predict_classical(file, pixels, available_cores()));
    } else {
      waiting.add(read_model(file));
      if (waiting.weight_bytes() > most_weight_bytes) run_waiting();
    }
  }
  run_waiting();
  return answer;
}

}  // namespace consilium::trainer
