#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

constexpr int depth = 12, head_width = 64;
constexpr float epsilon = 1e-6F;

int block(Builder& net, const std::string& at, int x, Transformer size) {
  const auto add_branch = [&](const std::string& number, int branch) {
    if (size.layer_scale) branch = net.layer({&op::layer_scale, at + "ls" + number + ".gamma", {branch}});
    x = net.add(at + "add" + number, branch, x);
  };
  int y = net.linear(at + "attn.qkv", net.layer_norm(at + "norm1", x, epsilon), 3 * size.width);
  y = net.layer(
      {.op = &op::attention, .name = at + "attn", .inputs = {y}, .groups = size.width / head_width});
  add_branch("1", net.linear(at + "attn.proj", y, size.width));
  y = net.linear(at + "mlp.fc1", net.layer_norm(at + "norm2", x, epsilon), 4 * size.width);
  add_branch("2", net.linear(at + "mlp.fc2", net.layer({&op::gelu, at + "mlp.act", {y}}), size.width));
  return x;
}

}  // namespace

int vision_transformer(Builder& net, int image, Transformer size) {
  int x =
      net.convolution("patch_embed.proj", image, size.width, square(size.patch, size.patch), {.bias = true});
  const Shape grid = net.shape(x);
  x = net.layer({&op::class_token, "cls_token", {x}});
  x = net.layer({&op::position_embedding, "pos_embed", {x}, {}, {grid.height, grid.width}});
  for (int i = 0; i < depth; ++i) x = block(net, "blocks." + std::to_string(i) + ".", x, size);
  return net.layer({&op::tokens, "patches", {net.layer_norm("norm", x, epsilon)}, grid, {.left = 1}});
}

}  // namespace consilium::network
