#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

struct Step {
  int channels;
  Kernel kernel = square(1);
};
using Branch = std::vector<Step>;

constexpr Kernel keep = centred(3, 3), halve = square(3, 2);

int unit(Builder& net, const std::string& name, int x, Step step) {
  x = net.batch_norm(name + ".bn", net.convolution(name + ".conv", x, step.channels, step.kernel), 1e-3F);
  return net.relu(name + ".bn.act", x);
}

std::vector<int> run_branches(Builder& net, const std::string& name, int input,
                              const std::vector<Branch>& branches) {
  std::vector<int> ends;
  for (const Branch& branch : branches) {
    const std::string at = name + ".branch" + std::to_string(ends.size());
    int x = input;
    for (size_t i = 0; i < branch.size(); ++i)
      x = unit(net, branch.size() == 1 ? at : at + "." + std::to_string(i), x, branch[i]);
    ends.push_back(x);
  }
  return ends;
}

int mixed_5b(Builder& net, int x) {
  std::vector<int> ends =
      run_branches(net, "mixed_5b", x, {{{96}}, {{48}, {64, centred(5, 5)}}, {{64}, {96, keep}, {96, keep}}});
  ends.push_back(
      unit(net, "mixed_5b.branch3.1", net.average_pool("mixed_5b.branch3.0", x, keep, false), {64}));
  return net.concatenate("mixed_5b.concatenate", ends);
}

int reduction(Builder& net, const std::string& name, int x, const std::vector<Branch>& branches) {
  std::vector<int> ends = run_branches(net, name, x, branches);
  ends.push_back(net.max_pool(name + ".branch" + std::to_string(ends.size()), x, halve));
  return net.concatenate(name + ".concatenate", ends);
}

int residual(Builder& net, const std::string& name, int input, const std::vector<Branch>& branches,
             float scale) {
  int x = net.concatenate(name + ".concatenate", run_branches(net, name, input, branches));
  x = net.convolution(name + ".conv2d", x, net.shape(input).channels, square(1), {.bias = true});
  return net.add(name + ".add", x, input, scale);
}

int repeat(Builder& net, const std::string& name, int x, int count, const std::vector<Branch>& branches,
           float scale) {
  for (int i = 0; i < count; ++i) {
    const std::string block = name + "." + std::to_string(i);
    x = net.relu(block + ".act", residual(net, block, x, branches, scale));
  }
  return x;
}

}  // namespace

int inception_resnet_v2(Builder& net, int image) {
  const std::vector<Branch> block35{{{32}}, {{32}, {32, keep}}, {{32}, {48, keep}, {64, keep}}};
  const std::vector<Branch> block17{{{192}}, {{128}, {160, centred(1, 7)}, {192, centred(7, 1)}}};
  const std::vector<Branch> block8{{{192}}, {{192}, {224, centred(1, 3)}, {256, centred(3, 1)}}};

  int x = unit(net, "conv2d_1a", image, {32, halve});
  x = unit(net, "conv2d_2a", x, {32, square(3)});
  x = net.max_pool("maxpool_3a", unit(net, "conv2d_2b", x, {64, keep}), halve);
  x = unit(net, "conv2d_3b", x, {80});
  x = net.max_pool("maxpool_5a", unit(net, "conv2d_4a", x, {192, square(3)}), halve);
  x = repeat(net, "repeat", mixed_5b(net, x), 10, block35, 0.17F);
  x = reduction(net, "mixed_6a", x, {{{384, halve}}, {{256}, {256, keep}, {384, halve}}});
  x = repeat(net, "repeat_1", x, 20, block17, 0.1F);
  x = reduction(net, "mixed_7a", x,
                {{{256}, {384, halve}}, {{256}, {288, halve}}, {{256}, {288, keep}, {320, halve}}});
  x = repeat(net, "repeat_2", x, 9, block8, 0.2F);
  return unit(net, "conv2d_7b", residual(net, "block8", x, block8, 1), {1536});
}

}  // namespace consilium::network
