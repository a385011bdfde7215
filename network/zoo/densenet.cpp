#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

constexpr int growth = 32;

int activate(Builder& net, const std::string& norm, int x) {
  return net.relu(norm + ".act", net.batch_norm(norm, x));
}

// Each concatenation extends the one before, which lets the executor append in place.
int dense_layer(Builder& net, const std::string& at, int earlier) {
  int x = net.convolution(at + "conv1", activate(net, at + "norm1", earlier), 4 * growth, square(1));
  x = net.convolution(at + "conv2", activate(net, at + "norm2", x), growth, centred(3, 3));
  return net.concatenate(at + "concatenate", {earlier, x});
}

int transition(Builder& net, const std::string& at, int x) {
  x = net.convolution(at + "conv", activate(net, at + "norm", x), net.shape(x).channels / 2, square(1));
  return net.average_pool(at + "pool", x, square(2, 2));
}

}  // namespace

int densenet(Builder& net, int image, std::array<int, 4> depths) {
  int x = net.convolution("features.conv0", image, 2 * growth, square(7, 2, 3));
  x = net.max_pool("features.pool0", activate(net, "features.norm0", x), square(3, 2, 1));
  for (int stage = 1; stage <= 4; ++stage) {
    const std::string number = std::to_string(stage);
    for (int i = 1; i <= depths[stage - 1]; ++i)
      x = dense_layer(net, "features.denseblock" + number + ".denselayer" + std::to_string(i) + ".", x);
    if (stage < 4) x = transition(net, "features.transition" + number + ".", x);
  }
  return activate(net, "features.norm5", x);
}

}  // namespace consilium::network
