#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

/// conv<step> and bn<step> under `at`.
int normalised(Builder& net, const std::string& at, const char* step, int x, int channels, Kernel kernel) {
  return net.batch_norm(at + "bn" + step, net.convolution(at + "conv" + step, x, channels, kernel));
}

int residual(Builder& net, const std::string& at, int input, ResidualBlock block, int width, int stride) {
  const bool basic = block == ResidualBlock::Basic;
  int x =
      net.relu(at + "act1", normalised(net, at, "1", input, width, basic ? square(3, stride, 1) : square(1)));
  x = normalised(net, at, "2", x, width, square(3, basic ? 1 : stride, 1));
  if (!basic) x = normalised(net, at, "3", net.relu(at + "act2", x), 4 * width, square(1));

  int shortcut = input;
  if (stride != 1 || net.shape(x) != net.shape(input)) {
    shortcut = net.convolution(at + "downsample.0", input, net.shape(x).channels, square(1, stride));
    shortcut = net.batch_norm(at + "downsample.1", shortcut);
  }
  return net.relu(at + (basic ? "act2" : "act3"), net.add(at + "add", x, shortcut));
}

}  // namespace

int resnet(Builder& net, int image, ResidualBlock block, std::array<int, 4> depths) {
  int x = net.relu("act1", normalised(net, "", "1", image, 64, square(7, 2, 3)));
  x = net.max_pool("maxpool", x, square(3, 2, 1));
  for (int stage = 0; stage < 4; ++stage) {
    for (int i = 0; i < depths[stage]; ++i) {
      const std::string at = "layer" + std::to_string(stage + 1) + "." + std::to_string(i) + ".";
      x = residual(net, at, x, block, 64 << stage, stage > 0 && i == 0 ? 2 : 1);
    }
  }
  return x;
}

}  // namespace consilium::network
