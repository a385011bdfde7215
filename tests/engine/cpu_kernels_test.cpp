#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "tests/engine/support.h"
#include "trainer/engine/cpu_layers.h"
#include "trainer/engine/products.h"
#include "trainer/engine/row_launch.h"

namespace consilium::trainer {
namespace {

using kernels::Activation;

/// Random values that bfloat16 holds exactly.
at::Tensor values(at::IntArrayRef sizes) { return at::randn(sizes).to(at::kBFloat16).to(at::kFloat); }
at::Tensor half(const at::Tensor& x) { return x.detach().to(at::kBFloat16); }

/// That of rounding a result to bfloat16, and a little more.
constexpr double rounding = 2.5e-3;

class CpuKernels : public testing::Test {
 protected:
  CpuKernels() { at::manual_seed(1); }
  Device exact = open_device("cpu", "fp32", 2), fast = open_device("cpu", "auto", 2);
};

class OwnProducts : public CpuKernels {
 protected:
  void SetUp() override {
    if (!has_own_products(fast)) GTEST_SKIP() << "needs a processor with AVX-512 BF16 and without AMX";
  }
};

TEST_F(CpuKernels, ActivationsAndTheirSlopesMatchAtenFarIntoTheTails) {
  const at::Tensor points =
      at::cat({at::linspace(-12, 12, 45 * 99), at::logspace(1, 8, 45), -at::logspace(1, 8, 45)});
  for (const Device& device : {exact, fast}) {
    for (const Activation kind : {Activation::gelu, Activation::silu}) {
      const at::Tensor x = points.to(device.type).view({-1, 45}), y = at::empty_like(x),
                       slope = at::ones_like(x);
      KernelLaunch on(x);
      on.map(kernels::Affine{.x = on(x), .y = on(y), .activation = kind});
      on.map(kernels::AffineGradient{{.first = on(slope), .gate = on(x), .activation = kind}, on(slope)});
      const at::Tensor input = x.to(at::kDouble).requires_grad_();
      const at::Tensor expected = kind == Activation::gelu ? at::gelu(input) : at::silu(input);
      expected.sum().backward();
      const auto [relative, absolute] =
          device.type == at::kFloat ? std::pair(1e-6, 1e-6) : std::pair(4.2e-3, 3e-4);
      EXPECT_TRUE(y.to(at::kDouble).allclose(expected, relative, absolute));
      EXPECT_TRUE(slope.to(at::kDouble).allclose(input.grad(), relative, absolute));
    }
  }
}

void expect_depthwise_matches(const Device& device, int side, int stride, int pad, int height, int width) {
  constexpr int channels = 40;
  const at::Tensor x = values({3, height, width, channels}).requires_grad_(),
                   weight = values({channels, side, side, 1}).requires_grad_(), bias = values({channels});
  const at::Tensor padded = at::constant_pad_nd(channels_first(x), {pad, side / 2, pad, side / 2});
  const at::Tensor y = channels_last(at::conv2d(padded, channels_first(weight), bias, stride,
                                                at::IntArrayRef{0}, 1, channels)),
                   gradient = values(y.sizes());
  y.backward(gradient);
  const depthwise::Layer layer{{height, width, channels},
                               {static_cast<int>(y.size(1)), static_cast<int>(y.size(2)), channels},
                               {side, side, stride, pad, pad, side / 2, side / 2}};
  ASSERT_TRUE(depthwise::fits(layer, channels));
  const auto typed = [&](const at::Tensor& tensor) { return tensor.detach().to(device.type); };
  const at::Tensor taps = depthwise::transform(typed(weight)),
                   result = at::empty(weight.sizes(), device.type);
  depthwise::weight_gradient(layer, typed(x), typed(gradient), result);
  const double limit = device.type == at::kFloat ? 2e-6 : rounding;
  EXPECT_LT(relative_error(depthwise::forward(layer, typed(x), taps, bias, true), at::silu(y)), limit);
  EXPECT_LT(relative_error(depthwise::input_gradient(layer, typed(gradient), taps), x.grad()), limit);
  EXPECT_LT(relative_error(result, weight.grad()), limit);
}

TEST_F(CpuKernels, DepthwiseMatchesAtenBothWays) {
  for (const int side : {3, 5, 7}) {
    for (const int stride : {1, 2}) {
      for (const int pad : {side / 2, side / 2 - 1}) {
        for (const auto& [height, width] : {std::pair(2, 3), {14, 14}, {9, 31}}) {
          SCOPED_TRACE(testing::Message() << side << " " << stride << " " << pad << " " << width);
          for (const Device& device : {exact, fast})
            expect_depthwise_matches(device, side, stride, pad, height, width);
        }
      }
    }
  }
}

TEST_F(CpuKernels, EveryVectorWidthGivesTheSameRows) {
  const at::Tensor x = values({1, 5, 9, 48}) + 3, weight = values({48, 3, 3, 1}), terms = values({2, 48}),
                   taps = depthwise::transform(weight), y = at::empty_like(x);
  for (int width = 4; width <= widest_vectors(); width *= 2) {
    KernelLaunch on(x);
    run_rows(kernels::LayerNorm{{on(x), 45, 48, 1e-5F}, on(y), floats_of(terms[0]), floats_of(terms[1])}, y,
             12, width);
    EXPECT_LT(relative_error(y, at::layer_norm(x, {48}, terms[0], terms[1])), 1e-6) << width;
    run_rows(
        kernels::Depthwise{on(x), on(y), floats_of(taps), {{5, 9, 5, 9, 3, 3, 1, 1, 1}, 48}, nullptr, true},
        y, 5, width);
    const at::Tensor expected =
        at::conv2d(channels_first(x), channels_first(weight), {}, 1, at::IntArrayRef{1}, 1, 48);
    EXPECT_LT(relative_error(y, channels_last(at::silu(expected))), 1e-6) << width;
  }
}

/// Against the operator's ATen form and autograd in float32. The first `maps` operands are inputs.
void expect_layer_matches(network::Node node, const Device& device, const std::vector<at::Tensor>& operands,
                          size_t maps, double limit) {
  node.inputs.resize(maps);
  const CpuLayer* const own = cpu_layer_for(node, device);
  ASSERT_NE(own, nullptr);
  std::vector<AtenLayer::Operand> leaves;
  std::vector<at::Tensor> typed;
  for (const at::Tensor& operand : operands) {
    leaves.push_back({operand, true});
    typed.push_back(typed.size() < maps ? operand.to(device.type) : operand);
  }
  AtenLayer reference(node, at::kFloat);
  const at::Tensor y = reference.forward(leaves), gradient = values(y.sizes());
  EXPECT_LT(relative_error(own->forward(node, typed), y), limit);
  const auto expected = reference.backward(gradient),
             actual = own->backward(node, typed, gradient.to(device.type));
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_LT(relative_error(actual[i], expected[i]), limit) << i;
}

TEST_F(CpuKernels, LayerNormAndGateMatchTheirAtenForms) {
  for (const Device& device : {exact, fast}) {
    const double limit = device.type == at::kFloat ? 2e-6 : rounding;
    for (const network::Shape& shape : {network::Shape{1, 1, 16}, {7, 15, 80}}) {
      // A slice, as of a concatenation.
      const at::Tensor x = values({3, shape.height, shape.width, shape.channels + 8}).slice(3, 8);
      expect_layer_matches({.op = &network::op::layer_norm, .shape = shape}, device,
                           {x, values({shape.channels}), values({shape.channels})}, 1, limit);
      expect_layer_matches({.op = &network::op::gate, .shape = shape}, device,
                           {x, values({3, 1, 1, shape.channels})}, 2, limit);
    }
  }
}

TEST_F(OwnProducts, AttentionMatchesItsAtenForm) {
  for (const auto& [tokens, width] : {std::pair(2, 2), {16, 24}, {50, 80}, {257, 64}}) {
    for (const double spread : {1, 4}) {
      SCOPED_TRACE(testing::Message() << tokens << " " << spread);
      expect_layer_matches({.op = &network::op::attention, .shape = {1, tokens, 3 * width}, .groups = 3},
                           fast, {values({2, 1, tokens, 9 * width}) * spread}, 1, 6e-3);
    }
  }
}

TEST_F(OwnProducts, SoftmaxIgnoresWhatItsPaddingHolds) {
  const at::Tensor given = values({2, 3, 19}), padded = at::constant_pad_nd(given, {0, 13}, NAN),
                   results = at::empty(padded.sizes(), at::kBFloat16), shares = given[0].softmax(1);
  const auto halves = [&](int i) { return static_cast<kernels::BFloat16*>(results[i].data_ptr()); };
  kernels::products::softmax_gradient({floats_of(padded[0]), 3, 19, 1}, floats_of(padded[1]), halves(0),
                                      halves(1));
  const at::Tensor gradient = shares * (given[1] - (shares * given[1]).sum(1, /*keepdim=*/true));
  EXPECT_LT(relative_error(results, at::constant_pad_nd(at::stack({shares, gradient}), {0, 13})), rounding);
}

TEST_F(OwnProducts, MatchAtenOnAnyShape) {
  for (int trial = 0; trial < 40; ++trial) {
    const int rows = 1 + Key(trial).with(0).below(trial % 2 ? 1300 : 14),
              depth = 2 + 2 * Key(trial).with(1).below(100), columns = 1 + Key(trial).with(2).below(150);
    SCOPED_TRACE(testing::Message() << rows << " x " << depth << " x " << columns);
    const at::Tensor x = values({rows, depth}), weight = values({columns, depth}), bias = values({columns}),
                     residual = values({rows, columns}), product = at::mm(x, weight.t());
    EXPECT_LT(
        relative_error(PackedMatrix::plain(half(weight.t().contiguous())).multiply(half(x)), half(product)),
        1e-3);
    const at::Tensor result = at::empty({columns, depth}, at::kBFloat16);
    multiply_transposed(half(residual), half(x), result);
    EXPECT_LT(relative_error(result, half(at::mm(residual.t(), x))), 1e-3);
    for (const bool int8 : {false, true}) {
      const at::Tensor y = half(residual);
      KernelLaunch on(y);
      PackedMatrix::transposed(half(weight), int8)
          .multiply(half(x), {.y = on(y),
                              .residual = on(y),
                              .shift = floats_of(bias),
                              .activation = Activation::silu,
                              .relu = true});
      EXPECT_LT(relative_error(y, (at::silu(product + bias) + residual).relu()), int8 ? 2e-2 : rounding)
          << int8;
    }
  }
}

TEST_F(OwnProducts, Int8WithstandsLargeChannelsAndKeepsRowsApart) {
  const at::Tensor x = values({100, 384}) * at::logspace(-12, 12, 100).unsqueeze(1),
                   weight = values({64, 384});
  x.select(1, 5).mul_(100);
  weight.select(1, 5).zero_();
  x[7] = 0;
  x[8][3] = NAN;
  const PackedMatrix packed = PackedMatrix::transposed(half(weight), true);
  const at::Tensor y = packed.multiply(half(x)),
                   expected = at::mm(half(x).to(at::kDouble), weight.t().to(at::kDouble));
  EXPECT_LT(y[7].abs().max().item<float>(), 1e-20);
  EXPECT_TRUE(y[8].isnan().all().item<bool>());
  // One scale for a row as it is would leave an error of about a fifth.
  double total = 0;
  for (int row = 9; row < 100; ++row) total += relative_error(y[row], expected[row]);
  EXPECT_LT(total / 91, 0.05);
  EXPECT_TRUE(packed.multiply(half(x.slice(0, 41, 52))).equal(y.slice(0, 41, 52)));
}

}  // namespace
}  // namespace consilium::trainer
