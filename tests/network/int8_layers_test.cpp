#include "network/int8_layers.h"

#include <gmock/gmock.h>

#include "network/zoo/assemble.h"

namespace consilium::network {
namespace {

LayerNames layers_of(const std::string& backbone, const std::string& freeze = "backbone") {
  return int8_layers(
      assemble({.height = 112, .width = 112, .trunks = {{backbone, {}, freeze}}, .classes = 2}));
}

TEST(Int8Layers, AreThoseOfTheBlocksThatWereMeasured) {
  EXPECT_EQ(layers_of("vit_small_patch14_dinov2").size(), 12 * 4);
  EXPECT_EQ(layers_of("convnext_tiny").size(), 18 * 2 + 3);
  EXPECT_THAT(
      layers_of("resnet50"),
      testing::AllOf(testing::IsSupersetOf({"layer3.0.conv2", "layer3.0.downsample.0", "layer4.2.conv3"}),
                     testing::Not(testing::Contains("layer3.1.conv2")),
                     testing::Not(testing::Contains(testing::StartsWith("layer1")))));
  for (const char* other : {"resnet18", "vgg16", "densenet121", "xception", "inception_resnet_v2",
                            "nasnetalarge", "efficientnet_b0"})
    EXPECT_THAT(layers_of(other), testing::IsEmpty()) << other;
}

TEST(Int8Layers, LeaveOutAUsersOwnNetwork) {
  Graph graph = assemble({.trunks = {{"convnext_tiny"}}}).trunks.at(0).graph;
  EXPECT_FALSE(int8_layers(graph).empty());
  graph.nodes.at(1).name = std::string("member.") + users_input;
  EXPECT_THAT(int8_layers(graph), testing::IsEmpty());
}

TEST(Int8Layers, LeaveOutAllThatTrains) {
  EXPECT_THAT(layers_of("convnext_tiny", ""), testing::IsEmpty());
  EXPECT_THAT(layers_of("vit_small_patch14_dinov2", "blocks.1.mlp.fc1"),
              testing::UnorderedElementsAre("blocks.0.attn.qkv", "blocks.0.attn.proj", "blocks.0.mlp.fc1",
                                            "blocks.0.mlp.fc2", "blocks.1.attn.qkv", "blocks.1.attn.proj"));
}

}  // namespace
}  // namespace consilium::network
