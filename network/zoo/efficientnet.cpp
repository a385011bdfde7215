#include <cmath>

#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

struct Blocks {
  int repeats, side, stride, expansion, channels;
};
constexpr auto b0 = std::to_array<Blocks>({{1, 3, 1, 1, 16},
                                           {2, 3, 2, 6, 24},
                                           {2, 5, 2, 6, 40},
                                           {3, 3, 2, 6, 80},
                                           {3, 5, 1, 6, 112},
                                           {4, 5, 2, 6, 192},
                                           {1, 3, 1, 6, 320}});

/// The nearest multiple of 8 that loses at most a tenth.
int rounded(double channels) {
  const int nearest = static_cast<int>(channels + 4) / 8 * 8;
  return nearest < 0.9 * channels ? nearest + 8 : nearest;
}

int activate(Builder& net, const std::string& norm, int x) {
  return net.layer({&op::silu, norm + ".act", {net.batch_norm(norm, x)}});
}

int excite(Builder& net, const std::string& at, int x, int squeezed) {
  int y = net.average_pool(at + "pool", x, net.whole(x));
  y = net.convolution(at + "conv_reduce", y, squeezed, square(1), {.bias = true});
  y = net.layer({&op::silu, at + "act1", {y}});
  y = net.convolution(at + "conv_expand", y, net.shape(x).channels, square(1), {.bias = true});
  return net.layer({&op::gate, at + "gate", {x, y}});
}

int block(Builder& net, const std::string& at, int input, Blocks form) {
  const int narrow = net.shape(input).channels, wide = narrow * form.expansion;
  const bool expands = form.expansion > 1;
  int x =
      expands ? activate(net, at + "bn1", net.convolution(at + "conv_pw", input, wide, square(1))) : input;
  x = net.convolution(at + "conv_dw", x, wide, centred(form.side, form.side, form.stride), {.groups = wide});
  x = excite(net, at + "se.", activate(net, at + (expands ? "bn2" : "bn1"), x), narrow / 4);
  x = net.convolution(at + (expands ? "conv_pwl" : "conv_pw"), x, form.channels, square(1));
  x = net.batch_norm(at + (expands ? "bn3" : "bn2"), x);
  return form.stride == 1 && form.channels == narrow ? net.add(at + "add", x, input) : x;
}

}  // namespace

int efficientnet(Builder& net, int image, double width, double depth) {
  int x = activate(net, "bn1", net.convolution("conv_stem", image, rounded(32 * width), centred(3, 3, 2)));
  for (size_t stage = 0; stage < b0.size(); ++stage) {
    Blocks form = b0[stage];
    form.channels = rounded(form.channels * width);
    for (int i = 0; i < std::ceil(form.repeats * depth); ++i) {
      x = block(net, "blocks." + std::to_string(stage) + "." + std::to_string(i) + ".", x, form);
      form.stride = 1;
    }
  }
  return activate(net, "bn2", net.convolution("conv_head", x, rounded(1280 * width), square(1)));
}

}  // namespace consilium::network
