#include <ATen/ops/upsample_bilinear2d.h>
#include <ATen/ops/zeros.h>

#include "base/error.h"
#include "trainer/engine/grad_cam.h"
#include "trainer/serve/answers.h"

namespace consilium::trainer {
namespace {

/// The backward pass keeps its maps, so batches are small.
constexpr int batch = 16;

std::vector<int> nodes_to_explain(const network::Graph& graph, const std::string& layer) {
  if (layer.empty()) return last_maps(graph);
  const int node = network::find_layer(graph, layer);
  if (graph.nodes[node].shape.height * graph.nodes[node].shape.width == 1)
    throw InputError("the layer '" + layer + "' gives no map at this image size; name an earlier one");
  return {node};
}

}  // namespace

std::string answer_explain(const Request& request, const Device& device) {
  const network::ModelFile model = read_network(request.models.at(0), request);
  const network::Graph graph = network::join(model.network);
  const Weights weights = to_weights(model.weights);
  const std::vector<int> nodes = nodes_to_explain(graph, request.layer);
  std::string answer;
  for (int first = 0; first < request.images; first += batch) {
    const std::vector<at::Tensor> inputs = inputs_for(graph, request, first, batch, device);
    const auto start = request.classes.begin() + first;
    const std::vector<int> classes(start, start + inputs[0].size(0));
    at::Tensor heat = at::zeros({inputs[0].size(0), 1, heat_side, heat_side});
    for (const int node : nodes) {
      const at::Tensor map = grad_cam(graph, weights, device, node, inputs, classes);
      heat += at::upsample_bilinear2d(map.unsqueeze(1), {heat_side, heat_side}, false);
    }
    answer += bytes_of_tensor(heat);
  }
  return answer;
}

}  // namespace consilium::trainer
