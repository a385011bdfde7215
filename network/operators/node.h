#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace consilium::network {

struct Operator;

namespace op {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that is declared.
#define CONSILIUM_OPERATOR(name) extern const Operator name;
#include "network/operators/table.def"
#undef CONSILIUM_OPERATOR
}  // namespace op

/// The shape of one image's values at a node.
struct Shape {
  int height = 1, width = 1, channels = 1;
  int64_t size() const { return int64_t{height} * width * channels; }
  bool operator==(const Shape&) const = default;
};

/// How a convolution or a pool slides. A pool's padding may be negative, which crops.
struct Kernel {
  int height = 1, width = 1, stride = 1;
  int top = 0, left = 0, bottom = 0, right = 0;
  bool operator==(const Kernel&) const = default;
};

/// One use of an operator in a graph.
struct Node {
  const Operator* op = &op::input;
  /// timm's module path. Parameters are named `<name>.weight` and so on. Need not be unique for a node
  /// without parameters, but lies under the module that holds it, so that layers can be named by prefix.
  std::string name;
  std::vector<int> inputs;  ///< Earlier nodes.
  Shape shape;              ///< Of the output.

  // Settings. Each operator's file says which of them it reads, and what they mean.
  Kernel kernel;
  int groups = 1;
  bool bias = false;
  bool count_padding = true;
  float epsilon = 1e-5F;
  float momentum = 0.1F;
  float scale = 1;
  float rate = 0;
  bool standardise = false;
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{1, 1, 1};
  std::string program;

  bool is(const Operator& kind) const { return op == &kind; }
};

}  // namespace consilium::network
