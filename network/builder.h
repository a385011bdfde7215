#pragma once

#include <string>
#include <vector>

#include "network/graph.h"
#include "network/operators/operator.h"

namespace consilium::network {

/// A square kernel with equal padding all round.
constexpr Kernel square(int side, int stride = 1, int padding = 0) {
  return {side, side, stride, padding, padding, padding, padding};
}

/// An odd kernel, padded so that the map keeps its size at stride 1.
constexpr Kernel centred(int height, int width, int stride = 1) {
  return {height, width, stride, height / 2, width / 2, height / 2, width / 2};
}

struct ConvolutionOptions {
  int groups = 1;
  bool bias = false;
};

/// Makes a graph node by node. Each call works out the new node's shape and returns its position.
class Builder {
 public:
  /// A node of any operator, as in `layer({.op = &op::relu, .name = "act", .inputs = {x}})`.
  int layer(Node node);

  int input(Shape shape);
  int colour(int x, const std::array<float, 3>& mean, const std::array<float, 3>& deviation,
             bool standardise = false);
  int convolution(const std::string& name, int x, int channels, Kernel kernel,
                  ConvolutionOptions options = {});
  int batch_norm(const std::string& name, int x, float epsilon = 1e-5F);
  int layer_norm(const std::string& name, int x, float epsilon);
  int relu(const std::string& name, int x);
  /// x * scale + y.
  int add(const std::string& name, int x, int y, float scale = 1);
  int concatenate(const std::string& name, const std::vector<int>& parts);
  int max_pool(const std::string& name, int x, Kernel kernel);
  int average_pool(const std::string& name, int x, Kernel kernel, bool count_padding = true);
  int flatten(const std::string& name, int x);
  int linear(const std::string& name, int x, int features);
  int dropout(const std::string& name, int x, float rate);

  Shape shape(int x) const { return graph_.nodes.at(x).shape; }
  /// The kernel of a global pool on `x`.
  Kernel whole(int x) const { return {shape(x).height, shape(x).width}; }
  /// TensorFlow's "same" padding on `x`: an odd pixel goes below and to the right.
  Kernel same(int x, int side, int stride) const;

  /// Leaves the builder empty.
  Graph finish(std::vector<int> outputs);

 private:
  Graph graph_;
};

}  // namespace consilium::network
