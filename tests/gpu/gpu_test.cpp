#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <gtest/gtest.h>

#include <list>

#include "base/temporary_folder.h"
#include "network/zoo/backbones.h"
#include "study/fits/learning_rate.h"
#include "tests/engine/support.h"
#include "trainer/cuda/cuda.h"
#include "trainer/engine/augment.h"
#include "trainer/engine/inference.h"
#include "trainer/engine/stream.h"
#include "trainer/training/pixel_source.h"

namespace consilium::trainer {
namespace {

constexpr int batch = 6;

/// A learner in its own stream. SGD keeps rounding errors small, where Adam's first steps would blow them up.
struct Member {
  Member(const network::Graph& graph, const Device& device, bool cuda_graph = true,
         const std::string& optimizer = "sgd")
      : stream(device.place) {
    const auto guard = stream.enter();
    learner.emplace(graph, lively_weights(graph), device,
                    Learner::Options{.recipe = {.batch = batch, .optimizer = optimizer},
                                     .class_weights = {1, 2, 0.5},
                                     .cuda_graph = cuda_graph});
    start = learner->parameters().all().cpu().clone();
  }

  /// Every third batch is partial.
  void step(int number, double lr) {
    const auto guard = stream.enter();
    take_step(*learner, number % 3 == 2 ? batch - 2 : batch, lr, number);
  }
  double loss() {
    const auto guard = stream.enter();
    return learner->take_loss();
  }
  at::Tensor change() const {
    const auto guard = stream.enter();
    return learner->parameters().all().cpu() - start;
  }

  Stream stream;
  std::optional<Learner> learner;
  at::Tensor start;
};

Device cpu() { return open_device("cpu", "fp32", 2); }
Device gpu(const char* precision = "fp32") { return open_device("cuda", precision, 2); }

void expect_same_inference(const network::Graph& graph) {
  const Weights weights = lively_weights(graph);
  const at::Tensor grey = images_for(graph, 3, 0), expected = Inference(graph, weights, cpu())({grey})[0];
  EXPECT_LT(relative_error(Inference(graph, weights, gpu(), batch)({grey.cuda()})[0], expected), 1e-4);
  EXPECT_LT(relative_error(Inference(graph, weights, gpu("auto"))({grey.cuda()})[0], expected), 5e-2);
}

void expect_same_steps(const network::Graph& graph, double lr, double tolerance, bool cuda_graph) {
  Member expected(graph, cpu()), actual(graph, gpu(), cuda_graph);
  for (int step = 0; step < 4; ++step) {
    expected.step(step, lr);
    actual.step(step, lr);
    const double loss = expected.loss();
    EXPECT_NEAR(actual.loss(), loss, 1e-3 * loss) << step;
  }
  const int64_t rows = expected.learner->parameters().large().values.size(0);
  EXPECT_LT(relative_error(actual.change().slice(0, 0, rows), expected.change().slice(0, 0, rows)),
            tolerance);
  EXPECT_LT(relative_error(actual.change(), expected.change()), tolerance);
}

TEST(Kernels, MatchTheCpuOnOddShapes) {
  for (const network::Graph& graph : {every_layer(5, 13, 18), every_layer(16, 61, 58),
                                      every_layer(72, 33, 30), modern_blocks(64, 23, 34)}) {
    expect_same_inference(graph);
    expect_same_steps(graph, 1e-3, 1e-3, /*cuda_graph=*/false);
  }
}

TEST(Streams, TheHostStaysWithinAFewBatchesOfTheDevice) {
  const Device device = gpu();
  Stream stream(device.place);
  const auto guard = stream.enter();
  const at::Tensor square = at::empty({4096, 4096}, device.floats()).zero_();
  std::vector<Fence> ends;
  for (int number = 0; number < 30; ++number) {
    square.mm(square);
    ends.push_back(stream.fence());
    stream.limit_queue();
    EXPECT_LE(std::ranges::count(ends, false, &c10::Event::query), 3);
  }
}

TEST(Graphs, HoldTheActivationsOnceAndLeaveNoMemoryBehind) {
  const Device device = gpu();
  const auto reserved = [] {
    return c10::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].current;
  };
  const network::Graph graph = classifier_on("resnet18", 768);
  int64_t left = 0;
  for (int turn = 0; turn < 3; ++turn) {
    {
      Member member(graph, device);
      member.step(0, 1e-3);
      const int64_t eager = reserved();
      member.step(1, 1e-3);
      EXPECT_LT(reserved(), 1.25 * eager);
    }
    cuda::release_memory();
    // cuBLAS keeps a workspace for each stream.
    if (turn > 0) {
      EXPECT_LT(reserved(), left + (100 << 20));
    }
    left = reserved();
  }
}

TEST(Kernels, AugmentAsTheCpuDoes) {
  const at::Tensor pixels = (images_for(every_layer(5, 37, 40), 4, 0) * 255).to(at::kByte).squeeze(3);
  std::vector<study::Example> examples(70);
  for (size_t i = 0; i < examples.size(); ++i) examples[i] = {static_cast<int>(i % 4), i};
  const study::Augment augment{30, 0.2, 0.2, 5, 0.1, 0.1, true, true, "black", 0, 0.3, 0.3, 0.1, 0.2};
  const at::Tensor expected = at::empty({70, 37, 40, 1}),
                   actual = at::empty(expected.sizes(), gpu().floats());
  render(pixels, examples, augment, expected);
  render(pixels.cuda(), examples, augment, actual);
  EXPECT_LT(relative_error(actual, expected), 1e-4);
}

TEST(Pixels, StreamedThroughPinnedMemoryEqualResidentOnes) {
  const TemporaryFolder folder;
  constexpr int images = 40, side = 48;
  const study::Job job{.scratch = folder.path(),
                       .targets = targets::Targets::of_classes(1, std::vector<int>(images))};
  const at::Tensor pixels = (images_for(every_layer(5, side, side), images, 0) * 255).to(at::kByte);
  write_file(study::pixels_path(job, side, side),
             {static_cast<const char*>(pixels.data_ptr()), pixels.nbytes()});
  const Device device = gpu();
  const PixelSource resident(job, side, side, device, pixels.nbytes()), streamed(job, side, side, device, 0);
  const Stream stream(device.place);
  const auto guard = stream.enter();
  // Nothing waits between the batches, so a pinned buffer that is reused too soon would show.
  std::vector<std::pair<at::Tensor, at::Tensor>> batches;
  for (int first = 0; first < images; ++first) {
    const std::vector<study::Example> examples{
        {first, 1}, {(first + 7) % images, 3}, {images - 1 - first, 0}};
    batches.emplace_back(streamed.images(examples, {.rotate = 20}),
                         resident.images(examples, {.rotate = 20}));
  }
  for (const auto& [actual, expected] : batches) EXPECT_TRUE(actual.equal(expected));
}

TEST(Kernels, DrawTheSameFirstWeightsAsTheCpu) {
  const network::Graph graph = every_layer(16, 20, 20);
  const Weights actual = random_weights(graph, Key(3), gpu().place);
  for (const auto& [name, values] : random_weights(graph, Key(3), at::kCPU))
    EXPECT_LT(relative_error(actual.at(name), values), 1e-6) << name;
}

TEST(Graphs, ReplayMatchesEagerStepsAcrossARateCycle) {
  for (const char* precision : {"fp32", "auto"}) {
    const network::Graph graph = classifier_on("resnet18", 32);
    Member eager(graph, gpu(precision), false, "adam"), replayed(graph, gpu(precision), true, "adam");
    for (int step = 0; step < 12; ++step) {
      const double lr =
          study::learning_rate({.epochs = 4, .schedule = "cosine", .cycles = 2}, step / 3, step % 3, 3);
      eager.step(step, lr);
      replayed.step(step, lr);
    }
    EXPECT_TRUE(replayed.change().equal(eager.change()))
        << precision << " " << relative_error(replayed.change(), eager.change());
  }
}

TEST(AtenLayers, MatchTheCpu) {
  for (const bool cuda_graph : {false, true})
    expect_same_steps(aten_layers(16, 30, 27), 1e-3, 1e-3, cuda_graph);
  expect_same_inference(aten_layers(16, 30, 27));
}

TEST(AtenLayers, ReplayMatchesEagerStepsInStreamsSideBySide) {
  for (const char* precision : {"fp32", "auto"}) {
    const network::Graph graph = aten_layers(16, 30, 27);
    std::list<Member> members;
    for (const bool cuda_graph : {false, true, true})
      members.emplace_back(graph, gpu(precision), cuda_graph, "adam");
    for (int step = 0; step < 9; ++step) {
      for (Member& member : members) member.step(step, 1e-3 / (step + 1));
    }
    const at::Tensor eager = members.front().change();
    EXPECT_GT(eager.norm().item<double>(), 0);
    for (const Member& member : members)
      EXPECT_TRUE(member.change().equal(eager)) << precision << " " << relative_error(member.change(), eager);
  }
}

TEST(Graphs, MembersThatShareTheCardGiveTheResultsTheyGiveAlone) {
  const std::vector graphs{classifier_on("resnet18", 64), every_layer(16, 61, 58),
                           classifier_on("resnet18", 48)};
  std::list<Member> together;
  for (const network::Graph& graph : graphs) together.emplace_back(graph, gpu("auto"), true, "adam");
  for (int step = 0; step < 9; ++step) {
    for (Member& member : together) member.step(step, 1e-3);
  }
  for (const Member& member : together) {
    Member alone(member.learner->graph(), gpu("auto"), true, "adam");
    for (int step = 0; step < 9; ++step) alone.step(step, 1e-3);
    EXPECT_TRUE(member.change().equal(alone.change())) << relative_error(member.change(), alone.change());
  }
}

class EveryBackbone : public testing::TestWithParam<network::Backbone> {};

TEST_P(EveryBackbone, MatchesTheCpu) {
  const network::Graph graph = classifier_on(std::string(GetParam().name), 107 - 107 % GetParam().patch);
  expect_same_inference(graph);
  // A ReLU whose input is zero to rounding may open on one device only, and deep networks have millions.
  expect_same_steps(graph, 1e-5, 5e-2, /*cuda_graph=*/true);
}

INSTANTIATE_TEST_SUITE_P(Zoo, EveryBackbone,
                         testing::ValuesIn(network::backbones().begin(), network::backbones().end()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace consilium::trainer
