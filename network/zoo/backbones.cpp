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
constexpr Normalisation radiographs{{0.5307F, 0.5307F, 0.5307F}, {0.2583F, 0.2583F, 0.2583F}};

template <int Width>
int dinov2(Builder& net, int image) {
  return vision_transformer(net, image, {.patch = 14, .width = Width, .layer_scale = true});
}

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
    {"efficientnet_b0", "efficientnet_b0", "timm/efficientnet_b0.ra_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return efficientnet(net, x, 1, 1); }, Family::EfficientNet},
    {"efficientnet_b1", "efficientnet_b1", "timm/efficientnet_b1.ra4_e3600_r240_in1k", "", inception, "classifier",
     [](Builder& net, int x) { return efficientnet(net, x, 1, 1.1); }, Family::EfficientNet},
    {"efficientnet_b2", "efficientnet_b2", "timm/efficientnet_b2.ra_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return efficientnet(net, x, 1.1, 1.2); }, Family::EfficientNet},
    {"efficientnet_b3", "efficientnet_b3", "timm/efficientnet_b3.ra2_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return efficientnet(net, x, 1.2, 1.4); }, Family::EfficientNet},
    {"efficientnet_b4", "efficientnet_b4", "timm/efficientnet_b4.ra2_in1k", "", imagenet, "classifier",
     [](Builder& net, int x) { return efficientnet(net, x, 1.4, 1.8); }, Family::EfficientNet},
    {"convnext_tiny", "convnext_tiny", "timm/convnext_tiny.fb_in22k_ft_in1k", "", imagenet, "head.fc",
     [](Builder& net, int x) { return convnext(net, x, 96, {3, 3, 9, 3}); }, Family::ConvNeXt},
    {"convnext_base", "convnext_base", "timm/convnext_base.fb_in22k_ft_in1k", "", imagenet, "head.fc",
     [](Builder& net, int x) { return convnext(net, x, 128, {3, 3, 27, 3}); }, Family::ConvNeXt},
    {"vit_base_patch16_224", "vit_base_patch16_224", "timm/vit_base_patch16_224.augreg2_in21k_ft_in1k", "", inception, "head",
     [](Builder& net, int x) { return vision_transformer(net, x, {16, 768, false}); }, Family::Transformer, 16},
    {"vit_small_patch14_dinov2", "vit_small_patch14_dinov2", "timm/vit_small_patch14_dinov2.lvd142m", "", imagenet, "head",
     dinov2<384>, Family::Transformer, 14, "DINOv2's LVD-142M"},
    {"vit_base_patch14_dinov2", "vit_base_patch14_dinov2", "timm/vit_base_patch14_dinov2.lvd142m", "", imagenet, "head",
     dinov2<768>, Family::Transformer, 14, "DINOv2's LVD-142M"},
    {"rad_dino", "rad_dino", "microsoft/rad-dino", "", radiographs, "head",
     dinov2<768>, Family::Transformer, 14, "RAD-DINO's"},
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

/// Pixels beyond the last whole patch would never be seen.
void require_whole_patches(const Backbone& backbone, int height, int width) {
  for (const int side : {height, width}) {
    const int below = side - side % backbone.patch;
    if (below == side) continue;
    throw InputError(std::format(
        "{} needs a size that is a multiple of {} pixels, and it is [{}, {}]; the nearest to {} {} {}",
        backbone.name, backbone.patch, height, width, side,
        below > 0 ? std::format("are {} and", below) : "is", below + backbone.patch));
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
  require_whole_patches(backbone, height, width);
  if (auto graph = try_build(backbone, height, width, standardise)) return std::move(*graph);
  int least = 1;
  while (!try_build(backbone, least, least, standardise)) ++least;
  throw InputError(std::format("{} needs images of at least {} pixels a side, and the size is [{}, {}]",
                               backbone.name, least, height, width));
}

void add_own_pool(Graph& graph, const Backbone& backbone) {
  if (backbone.family == Family::Transformer) {
    Node& last = graph.nodes.back();
    last = {&op::tokens, "global_pool", last.inputs, {.channels = last.shape.channels}};
    return;
  }
  Builder net;
  int x = net.input(graph.nodes[graph.outputs.at(0)].shape);
  x = net.average_pool("global_pool", x, net.whole(x));
  if (backbone.family == Family::ConvNeXt) x = net.layer_norm("head.norm", x, 1e-6F);
  graph.outputs = append(graph, net.finish({x}), graph.outputs, "");
}

}  // namespace consilium::network
