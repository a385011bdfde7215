#include "tests/engine/support.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/rand.h>

#include "network/builder.h"
#include "network/zoo/assemble.h"

namespace consilium::trainer {

network::Graph every_layer(int channels, int height, int width) {
  network::Builder b;
  const auto block = [&](const std::string& name, int x, network::Kernel kernel, int groups = 1) {
    return b.batch_norm(name + ".bn", b.convolution(name, x, channels, kernel, {.groups = groups}));
  };
  int x = b.colour(b.input({height, width, 1}), {0.5F, 0.4F, 0.3F}, {0.2F, 0.25F, 0.3F});
  x = b.max_pool("pool", b.relu("stem", block("stem", x, network::square(5, 2, 2))),
                 network::square(3, 1, 1));
  const int skip = block("skip", x, network::square(1, 2));
  x = b.relu("main", block("main", x, b.same(x, 3, 2)));
  x = b.relu("sum", b.add("sum", block("wide", x, network::centred(1, 3)), skip));
  x = b.relu("square", b.add("square", block("square", x, network::square(3, 1, 1)), x));
  x = b.relu(
      "scaled",
      b.add("scaled", b.convolution("scaled", x, channels, network::square(1), {.bias = true}), x, 0.2F));
  x = b.add("separable", block("separable", b.relu("separable", x), network::square(3, 1, 1), channels),
            b.average_pool("mean", x, network::square(3, 1, 1), false));
  for (const std::string name : {"dense1", "dense2", "dense3"}) {
    x = b.concatenate(name, {x, b.convolution(name, b.relu(name, b.batch_norm(name + ".bn", x)), 8,
                                              network::square(3, 1, 1))});
  }
  x = b.concatenate("both", {b.average_pool("shifted", x, {1, 1, 2, -1, -1, 1, 1}),
                             b.max_pool("halved", x, b.same(x, 3, 2))});
  x = b.relu("hidden", b.linear("hidden", b.flatten("flatten", x), channels));
  return b.finish({b.linear("logits", x, 3)});
}

const network::Operator gate{
    .name = "gate",
    .least_inputs = 2,
    .most_inputs = 2,
    .parameters =
        [](const network::Node&, const network::Shapes& in) {
          return network::ParameterSpecs{{"weight", {in[0].channels, in[1].channels, 1, 1}, 0, 0.5F},
                                         {"bias", {in[0].channels}}};
        },
    .aten =
        [](const network::Node&) {
          const network::AtenCall::Tensor x{0}, y{1}, weight{2}, bias{3}, matrix{4}, product{5}, share{6};
          return network::AtenForm{{{"aten::flatten.using_ints", {weight, int64_t{1}}},
                                    {"aten::linear", {y, matrix, bias}},
                                    {"aten::sigmoid", {product}},
                                    {"aten::mul.Tensor", {x, share}}}};
        }};

network::Graph aten_layers(int channels, int height, int width) {
  namespace op = network::op;
  network::Builder b;
  int x = b.colour(b.input({height, width, 1}), {0.5F, 0.4F, 0.3F}, {0.2F, 0.25F, 0.3F});
  x = b.layer({&op::gelu, "stem", {b.convolution("stem", x, channels, network::square(3, 2, 1))}});
  const int wide =
      b.layer({&op::layer_norm, "norm", {b.convolution("wide", x, channels, network::square(3, 1, 1))}});
  // The first of two concatenations is a slice of the second one's memory, and so is its gradient.
  const int part = b.concatenate("part", {x, wide});
  const int gated = b.layer({&gate, "gate", {part, b.average_pool("squeeze", wide, b.whole(wide))}});
  x = b.concatenate("whole", {part, gated});
  x = b.add("sum", b.batch_norm("bn", x), b.layer({&op::gelu, "skip", {x}}));
  x = b.linear("hidden", b.flatten("flatten", b.average_pool("pool", x, network::square(3, 2))), channels);
  x = b.layer({.op = &op::layer_norm, .name = "hidden.norm", .inputs = {x}, .epsilon = 0.01F});
  return b.finish({b.linear("logits", x, 3)});
}

network::Graph modern_blocks(int channels, int height, int width) {
  namespace op = network::op;
  network::Builder b;
  const auto mix = [&](const std::string& name, int x, int times = 1) {
    return b.convolution(name, x, times * channels, network::square(1), {.bias = true});
  };
  const auto each = [&](const network::Operator& kind, const std::string& name, int x) {
    return b.layer({&kind, name, {x}});
  };
  const auto depthwise = [&](const std::string& name, int x, int side, int stride, bool bias) {
    return b.convolution(name, x, channels, network::centred(side, side, stride),
                         {.groups = channels, .bias = bias});
  };
  int x = b.colour(b.input({height, width, 1}), {0.5F, 0.4F, 0.3F}, {0.2F, 0.25F, 0.3F});
  x = each(op::silu, "stem",
           b.batch_norm("stem.bn", b.convolution("stem", x, channels, network::square(3, 1, 1))));
  x = each(op::silu, "five", b.batch_norm("five.bn", depthwise("five", x, 5, 2, false)));
  const int squeezed = each(op::silu, "squeeze", mix("squeeze", b.average_pool("mean", x, b.whole(x))));
  x = b.layer({&op::gate, "gate", {x, mix("excite", squeezed)}});
  x = each(op::gelu, "alone", b.batch_norm("alone.bn", x));
  x = each(op::silu, "dense", b.convolution("dense", x, channels, network::square(3, 1, 1), {.bias = true}));

  int y = b.layer_norm("norm1", depthwise("seven", x, 7, 1, true), 1e-6F);
  y = mix("fc2", each(op::gelu, "fc1", mix("fc1", y, 4)));
  x = b.add("sum1", each(op::layer_scale, "gamma1", y), x);
  x = b.convolution("halve", b.layer_norm("norm2", x, 1e-6F), channels, network::square(2, 2),
                    {.bias = true});

  y = mix("qkv", b.layer_norm("norm3", x, 1e-6F), 3);
  y = mix("proj", b.layer({.op = &op::attention, .name = "attention", .inputs = {y}, .groups = 2}));
  x = b.add("sum2", each(op::layer_scale, "gamma2", y), x);
  return b.finish({b.linear("logits", b.flatten("flatten", x), 3)});
}

network::Graph classifier_on(const std::string& backbone, int side) {
  return network::join(network::assemble({.height = side,
                                          .width = side,
                                          .trunks = {{backbone}},
                                          .head = {.hidden = {24}, .dropout = {0.25F}},
                                          .classes = 3}));
}

Weights lively_weights(const network::Graph& graph) {
  Weights weights = random_weights(graph, Key(7), at::kCPU);
  auto generator = at::detail::createCPUGenerator(7);
  for (auto& [name, values] : weights) {
    if (values.dim() == 1) values = values + (at::rand(values.sizes(), generator) - 0.5) * 0.3;
  }
  return weights;
}

at::Tensor images_for(const network::Graph& graph, int count, int seed) {
  const network::Shape& shape = graph.nodes[0].shape;
  auto generator = at::detail::createCPUGenerator(seed);
  return at::rand({count, shape.height, shape.width, 1}, generator) * at::rand({count, 1, 1, 1}, generator);
}

double relative_error(const at::Tensor& actual, const at::Tensor& expected) {
  const at::Tensor reference = expected.cpu().to(at::kDouble);
  return (actual.cpu().to(at::kDouble) - reference).norm().item<double>() /
         (reference.norm().item<double>() + 1e-12);
}

void take_step(Learner& learner, int count, double lr, int step) {
  learner.inputs()[0].narrow(0, 0, count).copy_(images_for(learner.graph(), count, step));
  std::vector<int> labels(count);
  for (int i = 0; i < count; ++i) labels[i] = (i + step) % 3;
  learner.step(targets::Targets::of_classes(3, labels), lr, step);
}

}  // namespace consilium::trainer
