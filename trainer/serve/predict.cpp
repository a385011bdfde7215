#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>

#include <utility>

#include "base/digest.h"
#include "base/parallel.h"
#include "network/merged.h"
#include "study/fits/sampling.h"
#include "trainer/classical/classical.h"
#include "trainer/engine/inference.h"
#include "trainer/engine/link.h"
#include "trainer/serve/answers.h"

namespace consilium::trainer {
namespace {

/// Networks run together until their weights pass this, which bounds memory for any ensemble.
constexpr int64_t most_weight_bytes = int64_t{3} << 29;

/// [models, images, classes], for one of the networks' batches: the mean over the examples.
at::Tensor probabilities(const network::Graph& graph, const Inference& networks, targets::Link link,
                         const Request& request, int first, const Device& device) {
  std::vector<at::Tensor> examples;
  for (const uint64_t augmentation :
       study::test_augmentations(request.test_augment.seed, request.test_augment.count))
    examples.push_back(probabilities_of(
        at::stack(networks(inputs_for(graph, request, first, networks.batch(), device, augmentation)))
            .flatten(2),
        link));
  return at::stack(examples).mean(0);
}

std::string run_networks(const network::Merged& merged, targets::Link link, const Request& request,
                         const Device& device) {
  // Each core takes whole batches, so none waits for another within a layer.
  at::set_num_threads(1);
  const Inference networks(merged.graph(), to_weights(merged.weights()), device, merged.int8_layers());
  std::vector<at::Tensor> parts((request.images + networks.batch() - 1) / networks.batch());
  const auto run_batch = [&](size_t part) {
    at::init_num_threads();
    parts[part] = probabilities(merged.graph(), networks, link, request,
                                static_cast<int>(part) * networks.batch(), device);
  };
  parallel_for(parts.size(), run_batch, device.place.is_cpu() ? available_cores() : 1);
  at::set_num_threads(available_cores());
  return bytes_of_tensor(at::cat(parts, 1));
}

}  // namespace

std::string answer_predict(const Request& request, const Device& device) {
  std::string answer;
  network::Merged waiting;
  targets::Link link = targets::Link::softmax;  // Of the waiting networks.
  const auto run_waiting = [&] {
    if (!waiting.graph().outputs.empty())
      answer += run_networks(std::exchange(waiting, {}), link, request, device);
  };
  for (const std::string& file : request.models) {
    if (is_classical_model(file)) {
      run_waiting();
      const std::span pixels(reinterpret_cast<const uint8_t*>(request.pixels.data()), request.pixels.size());
      answer += bytes_of(predict_classical(file, pixels, available_cores()));
    } else {
      const network::ModelFile model = read_network(file, request);
      if (model.link != link) run_waiting();
      link = model.link;
      waiting.add(model);
      if (waiting.weight_bytes() > most_weight_bytes) run_waiting();
    }
  }
  run_waiting();
  return answer;
}

}  // namespace consilium::trainer
