#include "network/builder.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace consilium::network {
namespace {

void require(bool sound, const Node& node) {
  if (!sound) throw InputError("the layer '" + node.name + "' does not fit its inputs");
}

Shape checked(const Node& node, int64_t height, int64_t width, int64_t channels) {
  if (height < 1 || width < 1) throw MapTooSmall("the image is too small for the layer '" + node.name + "'");
  require(channels >= 1, node);
  if (static_cast<double>(height) * width * channels > std::numeric_limits<int>::max())
    throw InputError("one image would take over 2^31 values in a layer; choose a smaller size");
  return {static_cast<int>(height), static_cast<int>(width), static_cast<int>(channels)};
}

Shape slide(const Node& node, Shape from, int channels) {
  const Kernel& kernel = node.kernel;
  require(kernel.height > 0 && kernel.width > 0 && kernel.stride > 0, node);
  const auto steps = [&](int64_t slack) { return slack < 0 ? 0 : slack / kernel.stride + 1; };
  return checked(node, steps(int64_t{from.height} + kernel.top + kernel.bottom - kernel.height),
                 steps(int64_t{from.width} + kernel.left + kernel.right - kernel.width), channels);
}

Shape concatenated(const Graph& graph, const Node& node, Shape first) {
  int64_t channels = 0;
  for (const int input : node.inputs) {
    const Shape part = graph.nodes.at(input).shape;
    require(part.height == first.height && part.width == first.width, node);
    channels += part.channels;
  }
  return checked(node, first.height, first.width, channels);
}

}  // namespace

Shape output_shape(const Graph& graph, const Node& node) {
  const size_t inputs = node.inputs.size();
  const size_t wanted = node.op == Op::Input ? 0 : node.op == Op::Add ? 2 : 1;
  require(inputs == wanted || (node.op == Op::Concatenate && inputs > wanted), node);
  if (node.op == Op::Input) return checked(node, node.shape.height, node.shape.width, node.shape.channels);
  const Shape from = graph.nodes.at(node.inputs[0]).shape;
  const int channels = node.shape.channels;
  switch (node.op) {
    case Op::Colour:
      require(from.channels == 1, node);
      return checked(node, from.height, from.width, 3);
    case Op::Convolution:
      require(node.groups > 0 && from.channels % node.groups == 0 && channels % node.groups == 0, node);
      return slide(node, from, channels);
    case Op::MaxPool:
    case Op::AveragePool:
      return slide(node, from, from.channels);
    case Op::Add:
      require(from == graph.nodes.at(node.inputs[1]).shape, node);
      return from;
    case Op::Concatenate:
      return concatenated(graph, node, from);
    case Op::Flatten:
      return checked(node, 1, 1, from.size());
    case Op::Linear:
      require(from.height == 1 && from.width == 1, node);
      return checked(node, 1, 1, channels);
    default:
      return from;
  }
}

int Builder::push(Node node) {
  node.shape = output_shape(graph_, node);
  graph_.nodes.push_back(std::move(node));
  return static_cast<int>(graph_.nodes.size()) - 1;
}

int Builder::input(Shape shape) { return push({.shape = shape}); }

int Builder::colour(int x, const std::array<float, 3>& mean, const std::array<float, 3>& deviation,
                    bool standardise) {
  return push(
      {.op = Op::Colour, .inputs = {x}, .standardise = standardise, .mean = mean, .deviation = deviation});
}

int Builder::convolution(const std::string& name, int x, int channels, Kernel kernel,
                         ConvolutionOptions options) {
  return push({Op::Convolution, name, {x}, {.channels = channels}, kernel, options.groups, options.bias});
}

int Builder::batch_norm(const std::string& name, int x, float epsilon) {
  return push({.op = Op::BatchNorm, .name = name, .inputs = {x}, .epsilon = epsilon});
}

int Builder::relu(const std::string& name, int x) { return push({Op::Relu, name, {x}}); }

int Builder::add(const std::string& name, int x, int y, float scale) {
  return push({.op = Op::Add, .name = name, .inputs = {x, y}, .scale = scale});
}

int Builder::concatenate(const std::string& name, const std::vector<int>& parts) {
  return push({Op::Concatenate, name, parts});
}

int Builder::max_pool(const std::string& name, int x, Kernel kernel) {
  return push({Op::MaxPool, name, {x}, {}, kernel});
}

int Builder::average_pool(const std::string& name, int x, Kernel kernel, bool count_padding) {
  return push(
      {.op = Op::AveragePool, .name = name, .inputs = {x}, .kernel = kernel, .count_padding = count_padding});
}

int Builder::flatten(const std::string& name, int x) { return push({Op::Flatten, name, {x}}); }

int Builder::linear(const std::string& name, int x, int features) {
  return push({.op = Op::Linear, .name = name, .inputs = {x}, .shape = {.channels = features}, .bias = true});
}

int Builder::dropout(const std::string& name, int x, float rate) {
  return push({.op = Op::Dropout, .name = name, .inputs = {x}, .rate = rate});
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
