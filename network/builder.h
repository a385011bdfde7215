#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "network/graph.h"

namespace consilium::network {

/// Thrown when a layer would have no output.
struct MapTooSmall : InputError {
  using InputError::InputError;
};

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
  int input(Shape shape);
  int colour(int x, const std::array<float, 3>& mean, const std::array<float, 3>& deviation,
             bool standardise = false);
  int convolution(const std::string& name, int x, int channels, Kernel kernel,
                  ConvolutionOptions options = {});
  int batch_norm(const std::string& name, int x, float epsilon = 1e-5F);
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
  int push(Node node);

  Graph graph_;
};

/// The shape that `node` gives, from those of its inputs in `graph`. Inputs that do not fit are an
/// InputError.
Shape output_shape(const Graph& graph, const Node& node);

}  // namespace consilium::network
