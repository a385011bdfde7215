#include <ATen/TensorOperators.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "tests/engine/support.h"

namespace consilium::trainer {
namespace {

TEST(Precision, AutoTakesBf16ThenFp16ThenFp32) {
  EXPECT_EQ(type_for("auto", true, true, "A100"), at::kBFloat16);
  EXPECT_EQ(type_for("auto", false, true, "T4"), at::kHalf);
  EXPECT_EQ(type_for("auto", false, false, "cpu"), at::kFloat);
  EXPECT_EQ(type_for("fp16", true, true, "A100"), at::kHalf);
  EXPECT_EQ(type_for("fp32", true, true, "A100"), at::kFloat);
  EXPECT_THROW(type_for("bf16", false, true, "T4"), InputError);
  EXPECT_THROW(type_for("fp16", true, false, "cpu"), InputError);
}

Learner scaled_by(float scale, float gain = 1) {
  const network::Graph graph = every_layer(8, 20, 20);
  const Weights weights = lively_weights(graph);
  weights.at("logits.weight").mul_(gain);
  return {
      graph,
      weights,
      open_device("cpu", "fp32", 1),
      {.recipe = {.batch = 4, .optimizer = "sgd"}, .class_weights = {1, 1, 1}, .first_loss_scale = scale}};
}

TEST(LossScaler, ChangesNoUpdate) {
  Learner plain = scaled_by(0), scaled = scaled_by(4096);
  for (int step = 0; step < 3; ++step) {
    take_step(plain, 4, 0.01, step);
    take_step(scaled, 4, 0.01, step);
  }
  EXPECT_LT(relative_error(scaled.parameters().all(), plain.parameters().all()), 1e-7);
  EXPECT_NEAR(scaled.take_loss(), plain.take_loss(), 1e-5);
}

TEST(LossScaler, SkipsAStepThatOverflowsAndHalvesTheScale) {
  Learner learner = scaled_by(0x1p120F, 1e4F);
  const at::Tensor before = learner.parameters().large().values.clone();
  take_step(learner, 4, 0.01, 0);
  EXPECT_TRUE(learner.parameters().large().values.equal(before));
  EXPECT_EQ(learner.state().at("loss_scale").item<float>(), 0x1p119F);
  for (int step = 1; step < 20; ++step) take_step(learner, 4, 1e-6, step);
  EXPECT_GT(relative_error(learner.parameters().large().values, before), 1e-4);
  EXPECT_TRUE(learner.parameters().all().isfinite().all().item<bool>());
}

}  // namespace
}  // namespace consilium::trainer
