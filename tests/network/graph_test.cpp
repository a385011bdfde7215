#include "base/random.h"
#include "network/builder.h"
#include "network/zoo/assemble.h"
#include "network/zoo/backbones.h"
#include "tests/base/refusal.h"

namespace consilium::network {
namespace {

int64_t count_parameters(const Graph& graph, bool with_statistics = false) {
  int64_t total = 0;
  for (const auto& [name, shape] : parameters_of(graph)) {
    int64_t count = 1;
    for (const int64_t length : shape) count *= length;
    if (with_statistics || name.find(".running_") == std::string::npos) total += count;
  }
  return total;
}

Network lone(const std::string& backbone, const std::string& freeze = "", const HeadSpec& head = {}) {
  return assemble({.trunks = {{.name = backbone, .freeze = freeze}}, .head = head, .classes = 3});
}

Graph frozen_part(const Trunk& trunk) { return cut(trunk.graph, trunk.frozen).frozen_prefix; }

Shape output_of(const Graph& graph) { return graph.nodes[graph.outputs.at(0)].shape; }

TEST(Graph, EveryBackboneSurvivesItsDescription) {
  for (const Backbone& backbone : backbones()) {
    const int height = 97 - 97 % backbone.patch, width = 120 - 120 % backbone.patch;
    const std::string text = describe(backbone_graph(backbone, height, width));
    EXPECT_EQ(describe(parse_graph(text)), text) << backbone.name;
    EXPECT_NE(describe(backbone_graph(backbone, height, width, true)), text) << backbone.name;
  }
}

TEST(Graph, ADamagedDescriptionIsRefusedOrSound) {
  const std::string text = describe(join(lone("resnet18", "", {.hidden = {8}, .dropout = {0.5}})));
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = text;
    damaged[Key(round).below(text.size())] = "0123456789- \nx"[Key(round).with(1).below(14)];
    try {
      const Graph graph = parse_graph(damaged);
      EXPECT_GT(forward_flops(graph), 0);
      EXPECT_GT(count_parameters(graph), 0);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(Graph, CutAndAppendGiveTheGraphBack) {
  for (const Backbone& backbone : backbones()) {
    const Graph graph = backbone_graph(backbone, 112, 112);
    for (int round = 0; round < 4; ++round) {
      const int count = 1 + static_cast<int>(Key(round).below(graph.nodes.size()));
      auto [whole, back] = cut(graph, round == 0 ? static_cast<int>(graph.nodes.size()) : count);
      whole.outputs = append(whole, back, whole.outputs, "");
      EXPECT_EQ(describe(whole), describe(graph)) << backbone.name;
    }
  }
}

TEST(Graph, LayersAreFoundByWholePartsOfTheirPath) {
  const Graph graph = backbone_graph(find_backbone("densenet201"), 64, 64);
  EXPECT_EQ(graph.nodes[find_layer(graph, "features.denseblock1.denselayer1")].shape.channels, 96);
  EXPECT_EQ(graph.nodes[find_layer(graph, "features.denseblock4")].op, &op::concatenate);
  EXPECT_THAT([&] { find_layer(graph, "features.denseblok3"); }, is_refused("mean 'features.denseblock3'"));
  for (const char* layer : {"", ".", "features.", "feat"}) EXPECT_THROW(find_layer(graph, layer), InputError);
}

TEST(Graph, ResNet50TakesItsKnownOperations) {
  EXPECT_NEAR(forward_flops(backbone_graph(find_backbone("resnet50"), 224, 224)), 2 * 4.1e9, 0.05e9);
}

TEST(Backbones, TooSmallAnImageNamesTheLeastSize) {
  EXPECT_THAT([] { backbone_graph(find_backbone("inception_resnet_v2"), 224, 74); },
              is_refused("at least 75"));
  EXPECT_THAT([] { backbone_graph(find_backbone("vgg16"), 0, 224); }, is_refused("at least 32"));
  EXPECT_THAT([] { backbone_graph(find_backbone("vgg16"), 100000, 100000); }, is_refused("smaller size"));
  EXPECT_THAT([] { backbone_graph(find_backbone("rad_dino"), 224, 256); }, is_refused("are 252 and 266"));
  EXPECT_THAT([] { backbone_graph(find_backbone("rad_dino"), 9, 14); }, is_refused("nearest to 9 is 14"));
  EXPECT_THAT([] { find_backbone("resnet-50"); }, is_refused("mean 'resnet50'"));
}

TEST(Papers, SnapshotTrainsTheReportedParameters) {
  const Network network = lone("resnet50", "layer4.0", {.hidden = {128}, .dropout = {0.5}});
  constexpr int keras_biases = 2 * (512 + 512 + 2048);
  EXPECT_EQ(count_parameters(trained_part(network)) + keras_biases, 9'193'987);
}

TEST(Papers, SolaimanHasTheReportedParameters) {
  const HeadSpec head{.batch_norm = true, .hidden = {1024}};
  const auto total = [&](const char* name) { return count_parameters(join(lone(name, "", head)), true); };
  EXPECT_EQ(total("xception"), 22'970'923);
  EXPECT_EQ(total("vgg19"), 20'554'819);
  EXPECT_EQ(total("densenet201"), 20'299'843);
  EXPECT_EQ(total("nasnetalarge"), 89'065'813);
  constexpr int scales_that_keras_lacks = 30'272;
  EXPECT_EQ(total("inception_resnet_v2") - scales_that_keras_lacks, 55'919'843);
  EXPECT_EQ(count_parameters(trained_part(lone("densenet201", "backbone", head))), 1'974'019);
  EXPECT_EQ(count_parameters(trained_part(lone("nasnetalarge", "backbone", head))), 4'140'931);
}

TEST(Assemble, APlainMemberNamesItsClassifierAsTimmDoes) {
  EXPECT_EQ(join(lone("resnet18")).nodes.back().name, "fc");
  EXPECT_EQ(join(lone("resnet18", "", {.pool = "max"})).nodes.back().name, "head.classifier");
  EXPECT_EQ(join(lone("vgg16")).nodes.back().name, "head.classifier");
}

TEST(Assemble, FrozenLayersEndWhereFewValuesCross) {
  EXPECT_EQ(lone("resnet18").trunks[0].frozen, 1);
  EXPECT_EQ(output_of(frozen_part(lone("resnet18", "backbone").trunks[0])), (Shape{1, 1, 512}));
  EXPECT_EQ(output_of(frozen_part(lone("resnet18", "layer4").trunks[0])), (Shape{1, 1, 512}));
  EXPECT_EQ(output_of(frozen_part(lone("resnet18", "bn1").trunks[0])), (Shape{56, 56, 64}));
  EXPECT_EQ(frozen_part(lone("xception", "block5").trunks[0]).outputs.size(), 1);
}

TEST(Assemble, MapsAreConcatenatedOrSummed) {
  NetworkSpec spec{.head = {.pool = "flatten"}, .classes = 3};
  for (const char* name : {"xception", "vgg16", "vgg19"})
    spec.trunks.push_back({.name = name, .freeze = "backbone"});
  EXPECT_EQ(count_parameters(trained_part(assemble(spec))), 7 * 7 * 3072 * 3 + 3);
  EXPECT_EQ(parameters_of(join(assemble(spec)))[0].name, "xception.conv1.weight");
  spec.fusion = "sum";
  EXPECT_EQ(count_parameters(trained_part(assemble(spec))), (3072 + 3) * 512 + 7 * 7 * 512 * 3 + 3);
  spec.height = spec.width = 299;
  EXPECT_THAT([&] { assemble(spec); }, is_refused("xception gives 10 x 10 and vgg16 gives 9 x 9"));
}

TEST(Assemble, AMemberGivesWhatItsClassifierSaw) {
  NetworkSpec spec{
      .trunks = {{"a", lone("resnet18")}, {"b", lone("resnet18", "", {.hidden = {16}, .dropout = {0.5}})}},
      .classes = 3};
  const Network network = assemble(spec);
  EXPECT_EQ(count_parameters(trained_part(network)), (512 + 16) * 3 + 3);
  EXPECT_EQ(network.trunks[1].graph.nodes.back().op, &op::relu);
  EXPECT_EQ(network.trunks[1].prefix, "b.");
  spec.height = 100;
  EXPECT_THAT([&] { assemble(spec); }, is_refused("[224, 224]"));
}

TEST(Assemble, TheActivationFollowsEachHiddenLayer) {
  const Graph head = lone("resnet18", "", {.hidden = {8, 4}, .activation = "gelu"}).head;
  EXPECT_EQ(std::ranges::count(head.nodes, &op::gelu, &Node::op), 2);
  EXPECT_EQ(std::ranges::count(head.nodes, &op::relu, &Node::op), 0);
  EXPECT_THAT([] { lone("resnet18", "", {.activation = "flatten"}); }, is_refused("activation"));
}

TEST(Assemble, DropoutStandsBeforeEachLinear) {
  const auto rates = [](const std::vector<float>& dropout) {
    const Graph head = lone("resnet18", "", {.hidden = {8, 4}, .dropout = dropout}).head;
    std::vector<float> found;
    for (const Node& node : head.nodes)
      if (node.is(op::linear)) found.push_back(head.nodes[node.inputs[0]].rate);
    return found;
  };
  EXPECT_THAT(rates({0.5}), testing::ElementsAre(0.5, 0.5, 0.5));
  EXPECT_THAT(rates({0, 0.25, 0.5}), testing::ElementsAre(0, 0.25, 0.5));
  EXPECT_THAT(([&] { rates({0.1F, 0.2F}); }), is_refused("give one, or 3"));
  EXPECT_THAT([&] { rates({1}); }, is_refused("below 1"));
}

}  // namespace
}  // namespace consilium::network
