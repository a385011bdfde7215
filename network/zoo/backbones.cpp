#include "network/zoo/backbones.h"

#include <algorithm>
#include <format>
#include <optional>

#include "network/zoo/architectures.h"

namespace consilium::network {
namespace {

using enum ResidualBlock;

constexpr Normalisation imagenet{{0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F}};
constexpr Normalisation inception{{0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F}};

// clang-format off
constexpr auto table = std::to_array<Backbone>({
    {"resnet18", "resnet18", "timm/resnet18.a1_in1k", "", imagenet, "fc",
     [](Builder& net, int x) { return resnet(net, x, Basic, {2, 2, 2, 2}); }},
    {"resnet34", "resnet34", "timm/resnet34.a1_in1k", "", imagenet, "fc",
     [](Builder& net, int x) { return resnet(net, x, Basic, {3, 4, 6, 3}); }},
    {"resnet50", "resnet50", "timm/resnet50.a1_in1k", "", imagenet, "fc",
     [](Builder& net, int x) { return resnet(net, x, Bottleneck, {3, 4, 6, 3}); }},
    {"resnet101", "resnet101", "timm/resnet101.a1h_in1k", "", imagenet, "fc",
     [](Builder& net, int x) { return resnet(net, x, Bottleneck, {3, 4, 23, 3}); }},
    {"vgg16", "vgg16", "timm/vgg16.tv_in1k", "", imagenet, "",
     [](Builder& net, int x) { return vgg(net, x, {2, 2, 3, 3, 3}); }},
    {"vgg19", "vgg19", "timm/vgg19.tv_in1k", "", imagenet, "",
     [](Builder& net, int x) { return vgg(net, x, {2, 2, 4, 4, 4}); }},
    {"densenet121", "densenet121", "timm/densenet121.tv_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return densenet(net, x, {6, 12, 24, 16}); }},
    {"densenet169", "densenet169", "timm/densenet169.tv_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return densenet(net, x, {6, 12, 32, 32}); }},
    {"densenet201", "densenet201", "timm/densenet201.tv_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return densenet(net, x, {6, 12, 48, 32}); }},
    {"xception", "legacy_xception", "",
     "https://github.com/rwightman/pytorch-image-models/releases/download/v0.1-cadene/xception-43020ad28.pth",
     inception, "fc", xception},
    {"inception_resnet_v2", "inception_resnet_v2", "timm/inception_resnet_v2.tf_in1k", "", inception, "classif",
     inception_resnet_v2},
    {"nasnetalarge", "nasnetalarge", "timm/nasnetalarge.tf_in1k", "", inception, "last_linear", nasnet_large},
});
// clang-format on

std::optional<Graph> try_build(const Backbone& backbone, int height, int width, bool standardise) {
  const auto [mean, deviation] = standardise ? Normalisation{} : backbone.normalisation;
  try {
    Builder net;
    const int image = net.colour(net.input({height, width, 1}), mean, deviation, standardise);
    return net.finish({backbone.build(net, image)});
  } catch (const MapTooSmall&) {
    return std::nullopt;
  }
}

}  // namespace

std::span<const Backbone> backbones() { return table; }

const Backbone& find_backbone(std::string_view name) {
  std::vector<std::string> known;
  for (const Backbone& backbone : table) {
    if (name == backbone.name || name == backbone.timm_name) return backbone;
    known.emplace_back(backbone.name);
  }
  throw unknown_name("backbone", name, known);
}

Graph backbone_graph(const Backbone& backbone, int height, int width, bool standardise) {
  if (auto graph = try_build(backbone, height, width, standardise)) return std::move(*graph);
  int least = 1;
  while (!try_build(backbone, least, least, standardise)) ++least;
  throw InputError(std::format("{} needs images of at least {} pixels a side, and the size is [{}, {}]",
                               backbone.name, least, height, width));
}

}  // namespace consilium::network
