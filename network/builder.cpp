#include "network/builder.h"

#include <algorithm>
#include <utility>

namespace consilium::network {

int Builder::layer(Node node) {
  node.shape = output_shape(graph_, node);
  graph_.nodes.push_back(std::move(node));
  return static_cast<int>(graph_.nodes.size()) - 1;
}

int Builder::input(Shape shape) { return layer({.shape = shape}); }

int Builder::colour(int x, const std::array<float, 3>& mean, const std::array<float, 3>& deviation,
                    bool standardise) {
  return layer(
      {.op = &op::colour, .inputs = {x}, .standardise = standardise, .mean = mean, .deviation = deviation});
}

int Builder::convolution(const std::string& name, int x, int channels, Kernel kernel,
                         ConvolutionOptions options) {
  return layer({&op::convolution, name, {x}, {.channels = channels}, kernel, options.groups, options.bias});
}

int Builder::batch_norm(const std::string& name, int x, float epsilon) {
  return layer({.op = &op::batch_norm, .name = name, .inputs = {x}, .epsilon = epsilon});
}

int Builder::layer_norm(const std::string& name, int x, float epsilon) {
  return layer({.op = &op::layer_norm, .name = name, .inputs = {x}, .epsilon = epsilon});
}

int Builder::relu(const std::string& name, int x) { return layer({&op::relu, name, {x}}); }

int Builder::add(const std::string& name, int x, int y, float scale) {
  return layer({.op = &op::add, .name = name, .inputs = {x, y}, .scale = scale});
}

int Builder::concatenate(const std::string& name, const std::vector<int>& parts) {
  return layer({&op::concatenate, name, parts});
}

int Builder::max_pool(const std::string& name, int x, Kernel kernel) {
  return layer({&op::max_pool, name, {x}, {}, kernel});
}

int Builder::average_pool(const std::string& name, int x, Kernel kernel, bool count_padding) {
  return layer({.op = &op::average_pool,
                .name = name,
                .inputs = {x},
                .kernel = kernel,
                .count_padding = count_padding});
}

int Builder::flatten(const std::string& name, int x) { return layer({&op::flatten, name, {x}}); }

int Builder::linear(const std::string& name, int x, int features) {
  return layer(
      {.op = &op::linear, .name = name, .inputs = {x}, .shape = {.channels = features}, .bias = true});
}

int Builder::dropout(const std::string& name, int x, float rate) {
  return layer({.op = &op::dropout, .name = name, .inputs = {x}, .rate = rate});
}

Kernel Builder::same(int x, int side, int stride) const {
  const auto padding = [&](int length) {
    return std::max((length - 1) / stride * stride + side - length, 0);
  };
  const int rows = padding(shape(x).height), columns = padding(shape(x).width);
  return {side, side, stride, rows / 2, columns / 2, rows - rows / 2, columns - columns / 2};
}

Graph Builder::finish(std::vector<int> outputs) {
  graph_.outputs = std::move(outputs);
  return std::exchange(graph_, {});
}

}  // namespace consilium::network
