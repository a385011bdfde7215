#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

int separable(Builder& net, const std::string& name, int x, int channels) {
  const int depth = net.shape(x).channels;
  x = net.convolution(name + ".conv1", x, depth, centred(3, 3), {.groups = depth});
  return net.convolution(name + ".pointwise", x, channels, square(1));
}

/// A block with two widths halves the map.
int block(Builder& net, int number, int input, const std::vector<int>& widths) {
  const std::string at = "block" + std::to_string(number) + ".";
  int index = 0;
  const auto next_name = [&] { return at + "rep." + std::to_string(index++); };
  int x = input;
  for (const int width : widths) {
    // The first block follows a ReLU.
    if (number > 1 || x != input) x = net.relu(next_name(), x);
    x = separable(net, next_name(), x, width);
    x = net.batch_norm(next_name(), x);
  }
  if (widths.size() != 2) return net.add(at + "add", x, input);
  x = net.max_pool(next_name(), x, square(3, 2, 1));
  const int skip =
      net.batch_norm(at + "skipbn", net.convolution(at + "skip", input, widths.back(), square(1, 2)));
  return net.add(at + "add", x, skip);
}

int activate(Builder& net, const std::string& step, int x) {
  return net.relu("act" + step, net.batch_norm("bn" + step, x));
}

}  // namespace

int xception(Builder& net, int image) {
  int x = activate(net, "1", net.convolution("conv1", image, 32, square(3, 2)));
  x = activate(net, "2", net.convolution("conv2", x, 64, square(3)));
  x = block(net, 1, x, {128, 128});
  x = block(net, 2, x, {256, 256});
  x = block(net, 3, x, {728, 728});
  for (int number = 4; number <= 11; ++number) x = block(net, number, x, {728, 728, 728});
  x = block(net, 12, x, {728, 1024});
  x = activate(net, "3", separable(net, "conv3", x, 1536));
  return activate(net, "4", separable(net, "conv4", x, 2048));
}

}  // namespace consilium::network
