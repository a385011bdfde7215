#include <algorithm>

#include "network/zoo/architectures.h"

namespace consilium::network {

int vgg(Builder& net, int image, std::array<int, 5> depths) {
  auto next_name = [index = 0]() mutable { return "features." + std::to_string(index++); };
  int x = image;
  for (int stage = 0; stage < 5; ++stage) {
    for (int i = 0; i < depths[stage]; ++i) {
      x = net.convolution(next_name(), x, std::min(64 << stage, 512), centred(3, 3), {.bias = true});
      x = net.relu(next_name(), x);
    }
    x = net.max_pool(next_name(), x, square(2, 2));
  }
  return x;
}

}  // namespace consilium::network
