#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

constexpr float epsilon = 1e-3F;

/// The steps of one cell. Each gives `channels`, but for pools, which keep what they get.
struct Cell {
  Builder& net;
  std::string at;
  int channels;

  int squeeze(const std::string& name, int x) const {
    x = net.convolution(at + name + ".conv", net.relu(at + name + ".act", x), channels, square(1));
    return net.batch_norm(at + name + ".bn", x, epsilon);
  }

  /// Halves a map by sampling it twice, the second time one pixel further down and right.
  int halve(int x) const {
    const auto path = [&](const std::string& name, int from, int shift) {
      from = net.average_pool(at + name + ".avgpool", from, {1, 1, 2, -shift, -shift, shift, shift});
      return net.convolution(at + name + ".conv", from, channels / 2, square(1));
    };
    x = net.relu(at + "act", x);
    x = net.concatenate(at + "paths", {path("path_1", x, 0), path("path_2", x, 1)});
    return net.batch_norm(at + "final_path_bn", x, epsilon);
  }

  int separables(const std::string& side, int x, int size, int stride = 1) const {
    const std::string name = at + "comb_iter_" + side;
    for (const char* step : {"1", "2"}) {
      const int depth = net.shape(x).channels;
      const std::string separable = name + ".separable_" + step;
      x = net.relu(name + ".act_" + step, x);
      x = net.convolution(separable + ".depthwise_conv2d", x, depth, net.same(x, size, stride),
                          {.groups = depth});
      x = net.convolution(separable + ".pointwise_conv2d", x, channels, square(1));
      x = net.batch_norm(name + ".bn_sep_" + step, x, epsilon);
      stride = 1;
    }
    return x;
  }

  // timm pads a strided pool's input beforehand, so only there does the padding count.
  int average(const std::string& side, int x, int stride = 1) const {
    return net.average_pool(at + "comb_iter_" + side, x, net.same(x, 3, stride), stride > 1);
  }

  int maximum(const std::string& side, int x) const {
    return net.max_pool(at + "comb_iter_" + side, x, net.same(x, 3, 2));
  }

  // Braces, unlike arguments, are evaluated from left to right, which fixes the order of the nodes.
  int sum(const char* number, std::array<int, 2> sides) const {
    return net.add(at + "comb_iter_" + number, sides[0], sides[1]);
  }

  int normal(int earlier, int latest) const {
    return net.concatenate(
        at + "concatenate",
        {earlier, sum("0", {separables("0_left", latest, 5), separables("0_right", earlier, 3)}),
         sum("1", {separables("1_left", earlier, 5), separables("1_right", earlier, 3)}),
         sum("2", {average("2_left", latest), earlier}),
         sum("3", {average("3_left", earlier), average("3_right", earlier)}),
         sum("4", {separables("4_left", latest, 3), latest})});
  }

  int reduction(int earlier, int latest) const {
    const int first = sum("0", {separables("0_left", latest, 5, 2), separables("0_right", earlier, 7, 2)});
    const int second = sum("1", {maximum("1_left", latest), separables("1_right", earlier, 7, 2)});
    return net.concatenate(
        at + "concatenate",
        {second, sum("2", {average("2_left", latest, 2), separables("2_right", earlier, 5, 2)}),
         sum("3", {average("3_right", first), second}),
         sum("4", {separables("4_left", first, 3), maximum("4_right", latest)})});
  }
};

}  // namespace

int nasnet_large(Builder& net, int image) {
  const int stem =
      net.batch_norm("conv0.bn", net.convolution("conv0.conv", image, 96, square(3, 2)), epsilon);
  const Cell stem_0{net, "cell_stem_0.", 42}, stem_1{net, "cell_stem_1.", 84};
  int earlier = stem_0.reduction(stem, stem_0.squeeze("conv_1x1", stem));
  int latest = stem_1.squeeze("conv_1x1", earlier);
  latest = stem_1.reduction(stem_1.halve(stem), latest);

  for (int number = 0; number < 18; ++number) {
    const int stage = number / 6, channels = 168 << stage;
    const bool opens_stage = number % 6 == 0;
    if (opens_stage && stage > 0) {
      const Cell cell{net, "reduction_cell_" + std::to_string(stage - 1) + ".", channels};
      const int left = cell.squeeze("conv_prev_1x1", earlier);
      latest = cell.reduction(left, cell.squeeze("conv_1x1", latest));
    }
    const Cell cell{net, "cell_" + std::to_string(number) + ".", channels};
    int left = opens_stage ? earlier : cell.squeeze("conv_prev_1x1", earlier);
    const int right = cell.squeeze("conv_1x1", latest);
    if (opens_stage) left = cell.halve(left);
    earlier = latest;
    latest = cell.normal(left, right);
  }
  return net.relu("act", latest);
}

}  // namespace consilium::network
