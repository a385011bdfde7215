#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

constexpr float epsilon = 1e-6F;

int block(Builder& net, const std::string& at, int input) {
  const int width = net.shape(input).channels;
  int x = net.convolution(at + "conv_dw", input, width, centred(7, 7), {.groups = width, .bias = true});
  x = net.linear(at + "mlp.fc1", net.layer_norm(at + "norm", x, epsilon), 4 * width);
  x = net.linear(at + "mlp.fc2", net.layer({&op::gelu, at + "mlp.act", {x}}), width);
  return net.add(at + "add", net.layer({&op::layer_scale, at + "gamma", {x}}), input);
}

}  // namespace

int convnext(Builder& net, int image, int width, std::array<int, 4> depths) {
  int x = net.layer_norm("stem.1", net.convolution("stem.0", image, width, square(4, 4), {.bias = true}),
                         epsilon);
  for (int stage = 0; stage < 4; ++stage) {
    const std::string at = "stages." + std::to_string(stage) + ".";
    if (stage > 0) {
      x = net.layer_norm(at + "downsample.0", x, epsilon);
      x = net.convolution(at + "downsample.1", x, width << stage, square(2, 2), {.bias = true});
    }
    for (int i = 0; i < depths[stage]; ++i) x = block(net, at + "blocks." + std::to_string(i) + ".", x);
  }
  return x;
}

}  // namespace consilium::network
