#include <cmath>

#include "network/onnx/writer.h"
#include "network/operators/operator.h"

namespace consilium::network::op {
namespace {

using Ints = std::vector<int64_t>;

Shape shape(const Node& node, const Shapes& in) {
  require_fit(node.groups > 0 && in[0].channels % (int64_t{3} * node.groups) == 0, node);
  return checked_shape(node, in[0].height, in[0].width, in[0].channels / 3);
}

int64_t tokens_of(const Node& node) { return int64_t{node.shape.height} * node.shape.width; }

std::string to_onnx(onnx::Writer& writer, const Node& node, const OnnxValues& values) {
  const int heads = node.groups, width = node.shape.channels / heads;
  const std::string all = writer.reshape(values[0], {int64_t{3} * heads, width, tokens_of(node)});
  // Each is [images, heads, width, tokens].
  const auto part = [&](int64_t i) {
    return writer.node("Slice",
                       {all, writer.ints({i * heads}), writer.ints({(i + 1) * heads}), writer.ints({1})});
  };
  const auto transposed = [&](const std::string& x) {
    return writer.node("Transpose", {x}, {{"perm", Ints{0, 1, 3, 2}}});
  };
  const std::string query = writer.node("Mul", {transposed(part(0)), writer.scalar(1 / std::sqrt(width))});
  const std::string shares = writer.node("Softmax", {writer.node("MatMul", {query, part(1)})});
  return writer.reshape(transposed(writer.node("MatMul", {shares, transposed(part(2))})),
                        {node.shape.channels, node.shape.height, node.shape.width});
}

AtenForm to_aten(const Node& node) {
  const auto [height, width, channels] = node.shape;
  const AtenCall::Tensor qkv{0}, parted{1}, by_head{2}, query{3}, key{4}, value{5}, attended{6}, by_token{7};
  return {{{"aten::reshape", {qkv, Ints{-1, tokens_of(node), 3, node.groups, channels / node.groups}}},
           {"aten::permute", {parted, Ints{2, 0, 3, 1, 4}}},
           {"aten::select.int", {by_head, int64_t{0}, int64_t{0}}},
           {"aten::select.int", {by_head, int64_t{0}, int64_t{1}}},
           {"aten::select.int", {by_head, int64_t{0}, int64_t{2}}},
           {"aten::scaled_dot_product_attention", {query, key, value}},
           {"aten::permute", {attended, Ints{0, 2, 1, 3}}},
           {"aten::reshape", {by_token, Ints{-1, height, width, channels}}}}};
}

}  // namespace

/// Self-attention among all pixels, with `groups` heads. The input's channels are the queries, the keys and
/// the values, each head after head.
constinit const Operator attention{
    .name = "attention",
    .fields = [](Node& node) { return Fields{&node.groups}; },
    .shape = shape,
    .flops = [](const Node& node, const Shapes&) { return 4.0 * tokens_of(node); },
    .onnx = to_onnx,
    .aten = to_aten};

}  // namespace consilium::network::op
