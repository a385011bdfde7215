#include <ATen/ATen.h>
#include <gmock/gmock.h>

#include "network/builder.h"
#include "network/zoo/backbones.h"
#include "tests/engine/support.h"
#include "trainer/engine/inference.h"
#include "trainer/engine/winograd.h"

namespace consilium::trainer {
namespace {

at::Tensor padded(const at::Tensor& x, const network::Kernel& k, double value) {
  return at::constant_pad_nd(x, {k.left, k.right, k.top, k.bottom}, value);
}

/// One node by LibTorch's own operators, channels first.
at::Tensor plain(const network::Node& node, const std::vector<at::Tensor>& in, Weights& weights,
                 bool training) {
  const network::Kernel& k = node.kernel;
  const auto weight = [&](const char* part) { return weights[node.name + "." + part]; };
  const auto average = [&](const at::Tensor& x) {
    return at::avg_pool2d(padded(x, k, 0), {k.height, k.width}, k.stride);
  };
  const auto per_channel = [](const std::array<float, 3>& values) {
    return at::tensor(at::ArrayRef<float>(values)).view({3, 1, 1});
  };
  namespace op = network::op;
  if (node.is(op::colour)) return (in[0] - per_channel(node.mean)) / per_channel(node.deviation);
  if (node.is(op::convolution))
    return at::conv2d(padded(in[0], k, 0), weight("weight"), weight("bias"), {k.stride, k.stride},
                      at::IntArrayRef{0, 0}, {1, 1}, node.groups);
  if (node.is(op::batch_norm))
    return at::batch_norm(in[0], weight("weight"), weight("bias"), weight("running_mean"),
                          weight("running_var"), training, node.momentum, node.epsilon, false);
  if (node.is(op::relu)) return in[0].relu();
  if (node.is(op::add)) return in[0] * node.scale + in[1];
  if (node.is(op::concatenate)) return at::cat(in, 1);
  if (node.is(op::max_pool))
    return at::max_pool2d(padded(in[0], k, -INFINITY), {k.height, k.width}, k.stride);
  if (node.is(op::average_pool))
    return node.count_padding ? average(in[0]) : average(in[0]) / average(at::ones_like(in[0]));
  if (node.is(op::flatten)) return in[0].permute({0, 2, 3, 1}).flatten(1);
  if (node.is(op::linear)) return at::linear(in[0], weight("weight"), weight("bias"));
  if (node.is(gate)) return in[0] * at::conv2d(in[1], weight("weight"), weight("bias")).sigmoid();
  if (node.is(op::gelu)) return in[0] * 0.5 * (1 + (in[0] / std::sqrt(2.0)).erf());
  if (node.is(op::silu)) return in[0] * in[0].sigmoid();
  if (node.is(op::gate)) return in[0] * in[1].sigmoid();
  if (node.is(op::layer_scale)) return in[0] * weights[node.name].view({-1, 1, 1});
  if (node.is(op::attention)) {
    const int64_t width = node.shape.channels / node.groups;
    const auto parts = in[0].reshape({in[0].size(0), 3, node.groups, width, -1}).unbind(1);
    const at::Tensor shares = (parts[1].mT().matmul(parts[0]) / std::sqrt(width)).softmax(2);
    return parts[2].matmul(shares).reshape({-1, node.shape.channels, node.shape.height, node.shape.width});
  }
  if (node.is(op::layer_norm)) {
    const auto [variance, mean] = at::var_mean(in[0], 1, /*unbiased=*/false, /*keepdim=*/true);
    const at::Tensor normal = ((in[0] - mean) / (variance + node.epsilon).sqrt()).transpose(1, -1);
    return (normal * weight("weight") + weight("bias")).transpose(1, -1);
  }
  throw std::logic_error("no reference for " + std::string(node.op->name));
}

at::Tensor plain_logits(const network::Graph& graph, Weights& weights, const at::Tensor& grey,
                        bool training) {
  std::vector<at::Tensor> values{grey.permute({0, 3, 1, 2}).to(at::kDouble)};
  for (const network::Node& node : std::span(graph.nodes).subspan(1)) {
    std::vector<at::Tensor> in;
    in.reserve(node.inputs.size());
    for (const int input : node.inputs) in.push_back(values[input]);
    values.push_back(plain(node, in, weights, training));
  }
  return values.back();
}

Weights differentiable(Weights weights) {
  for (auto& [name, values] : weights)
    values = values.to(at::kDouble).requires_grad_(name.find("running") == std::string::npos);
  return weights;
}

struct Case {
  int channels, height, width, images;
  network::Graph (*build)(int, int, int) = every_layer;
};

class Fused : public testing::TestWithParam<Case> {
 protected:
  network::Graph graph = GetParam().build(GetParam().channels, GetParam().height, GetParam().width);
  Weights weights = lively_weights(graph), reference = differentiable(weights);
  at::Tensor grey = images_for(graph, GetParam().images, 0);
  Device device = open_device("cpu", "fp32", 1);
};

TEST_P(Fused, InferenceMatchesPlainOperators) {
  const at::Tensor expected = plain_logits(graph, reference, grey, false);
  EXPECT_LT(relative_error(Inference(graph, weights, device)({grey})[0].flatten(1), expected), 1e-5);
  EXPECT_LT(relative_error(Inference(graph, weights, open_device("cpu", "auto", 1))({grey})[0].flatten(1),
                           expected),
            5e-2);
}

TEST_P(Fused, InputGradientMatchesAutograd) {
  const at::Tensor input = grey.clone().requires_grad_();
  plain_logits(graph, reference, input, false).square().sum().backward();
  Executor executor(graph, weights, device, {.images = grey.size(0)});
  EXPECT_LT(relative_error(executor.backward(executor.forward({grey}) * 2)[0], input.grad()), 1e-4);
}

TEST_P(Fused, TrainingMatchesAutograd) {
  const int images = GetParam().images;
  for (const bool frozen_norms : {false, true}) {
    reference = differentiable(weights);
    const at::Tensor loss = at::cross_entropy_loss(plain_logits(graph, reference, grey, !frozen_norms),
                                                   at::arange(images, at::kLong) % 3);
    loss.backward();
    Learner learner(graph, weights, device,
                    {.recipe = {.batch = images + 1},
                     .class_weights = {1, 1, 1},
                     .first_live_norm = frozen_norms ? 1000 : 0});
    take_step(learner, images, 0, 0);
    EXPECT_NEAR(learner.take_loss() / images, loss.item<double>(), 1e-5);
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
      for (const Parameters::Entry& entry : learner.parameters().of(node)) {
        const at::Tensor& expected = reference[entry.parameter.name];
        EXPECT_LT(relative_error(published(entry.value, entry.parameter), expected), 1e-5)
            << entry.parameter.name;
        EXPECT_EQ(
            entry.gradient.defined(),
            expected.requires_grad() && !(frozen_norms && graph.nodes[node].is(network::op::batch_norm)));
        if (!entry.gradient.defined()) continue;
        EXPECT_TRUE(
            published(entry.gradient, entry.parameter).to(at::kDouble).allclose(expected.grad(), 1e-3, 2e-5))
            << entry.parameter.name;
      }
    }
  }
}

// The last is large enough for the library's convolutions; the others run as matrix products.
INSTANTIATE_TEST_SUITE_P(OddShapes, Fused,
                         testing::Values(Case{5, 13, 18, 3}, Case{21, 17, 11, 2}, Case{32, 15, 15, 1},
                                         Case{16, 61, 58, 5}));

INSTANTIATE_TEST_SUITE_P(ThroughAten, Fused,
                         testing::Values(Case{5, 13, 18, 3, aten_layers}, Case{16, 30, 27, 5, aten_layers}));

// The first is too narrow for the CPU's own kernels.
INSTANTIATE_TEST_SUITE_P(Modern, Fused,
                         testing::Values(Case{6, 13, 18, 3, modern_blocks},
                                         Case{64, 23, 34, 3, modern_blocks}));

TEST(Executor, GradientsOfModernBlocksAreCloseInEveryPrecision) {
  const network::Graph graph = modern_blocks(64, 23, 34);
  std::vector<at::Tensor> large, small;
  for (const char* precision : {"fp32", "auto"}) {
    Learner learner(graph, lively_weights(graph), open_device("cpu", precision, 2),
                    {.recipe = {.batch = 5}, .class_weights = {1, 1, 1}});
    take_step(learner, 5, 0, 0);
    large.push_back(learner.parameters().large().gradients);
    small.push_back(learner.parameters().small().gradients);
  }
  EXPECT_LT(relative_error(large[1], large[0]), 3e-2);
  EXPECT_LT(relative_error(small[1], small[0]), 3e-2);
}

TEST(Executor, AnOperatorThatCannotRunIsAnError) {
  const network::Operator formless{.name = "formless"};
  const network::Operator misshapen{
      .name = "misshapen", .aten = [](const network::Node&) {
        return network::AtenForm{{{"aten::flatten.using_ints", {network::AtenCall::Tensor{0}}}}};
      }};
  for (const network::Operator* op : {&formless, &misshapen}) {
    network::Builder b;
    const network::Graph graph = b.finish({b.layer({op, "layer", {b.input({4, 4, 1})}})});
    const Device device = open_device("cpu", "fp32", 1);
    const auto names_it = testing::ThrowsMessage<std::exception>(testing::HasSubstr(op->name));
    EXPECT_THAT(([&] { Inference(graph, {}, device)({images_for(graph, 2, 0)}); }), names_it);
    EXPECT_THAT(([&] { Executor(graph, {}, device, {}).forward({images_for(graph, 2, 0)}); }), names_it);
  }
}

// A GPU runs every batch at full size, with padding after the step's images.
TEST(Executor, PaddingChangesNoGradient) {
  const Device device = open_device("cpu", "fp32", 1);
  // With one image, the last block's batch norms see no variance and multiply by 316 each.
  for (const network::Graph& graph :
       {every_layer(8, 13, 18), aten_layers(8, 13, 18), classifier_on("densenet201", 32)}) {
    const kernels::Step step{.images = 1, .all_images = 1};
    const at::Tensor grey = images_for(graph, 3, 0), gradient = at::zeros({3, 1, 1, 3});
    gradient[0] = at::arange(3);
    std::vector<at::Tensor> results;
    for (const int rows : {1, 3}) {
      Executor executor(graph, lively_weights(graph), device, {.images = 3, .step = &step});
      executor.forward({grey.slice(0, 0, rows)});
      executor.backward(gradient.slice(0, 0, rows));
      ASSERT_TRUE(executor.parameters().large().gradients.isfinite().all().item<bool>());
      results.push_back(
          at::cat({executor.parameters().large().gradients, executor.parameters().small().gradients}));
    }
    EXPECT_LT(relative_error(results[1], results[0]), 1e-3);
  }
}

void expect_no_trace_of_neighbours(const char* backbone, const char* precision, int height, int width) {
  const network::Graph graph = network::backbone_graph(network::find_backbone(backbone), height, width);
  const Inference inference(graph, lively_weights(graph), open_device("cpu", precision, 1),
                            network::int8_layers(graph));
  const at::Tensor grey = images_for(graph, inference.batch(), 0);
  EXPECT_TRUE(inference({grey})[0].slice(0, 3).equal(inference({grey.slice(0, 3)})[0]))
      << backbone << " " << precision;
}

TEST(Inference, AnImagesFeaturesDoNotDependOnItsPlaceOrItsNeighbours) {
  for (const char* precision : {"fp32", "auto"}) {
    for (const char* backbone : {"resnet18", "densenet121"})
      expect_no_trace_of_neighbours(backbone, precision, 75, 100);
  }
}

TEST(Inference, NorDoTheyInInt8) {
  if (!open_device("cpu", "auto", 1).int8)
    GTEST_SKIP() << "needs a processor with AVX-512 BF16 and without AMX";
  for (const char* backbone : {"resnet50", "efficientnet_b0", "convnext_tiny", "vit_small_patch14_dinov2"})
    expect_no_trace_of_neighbours(backbone, "auto", 70, 98);
}

TEST(Winograd, MatchesTheDirectConvolutionBothWays) {
  at::manual_seed(1);
  // The last takes several runs of tiles.
  for (const Case& shape : {Case{5, 1, 1, 2}, Case{21, 7, 10, 3}, Case{72, 41, 39, 5}}) {
    const at::Tensor x =
        at::randn({shape.images, shape.height, shape.width, shape.channels}).requires_grad_();
    const at::Tensor weight = at::randn({56, 3, 3, shape.channels}).requires_grad_(),
                     result = at::empty(weight.sizes());
    const at::Tensor y = channels_last(at::conv2d(channels_first(x), channels_first(weight), {}, 1, 1));
    const at::Tensor gradient = at::randn(y.sizes()), bias = at::randn({56}),
                     transformed = winograd::transform(weight);
    y.backward(gradient);
    winograd::weight_gradient(x, gradient, result);
    EXPECT_LT(relative_error(result, weight.grad()), 1e-5);
    EXPECT_LT(relative_error(winograd::input_gradient(gradient, transformed), x.grad()), 1e-5);
    EXPECT_LT(relative_error(winograd::forward(x, transformed, {bias, gradient, true}),
                             (y + bias + gradient).relu()),
              1e-5);
  }
}

}  // namespace
}  // namespace consilium::trainer
