#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "network/graph.h"

namespace consilium::network {

class Builder;

/// What a backbone's published weights expect of each colour channel, for values in [0, 1].
struct Normalisation {
  std::array<float, 3> mean{};
  std::array<float, 3> deviation{1, 1, 1};
};

/// What a backbone's family decides beyond its layers.
enum class Family {
  Classic,       ///< Pooled by the mean. Weight decay reaches all its parameters.
  EfficientNet,  ///< Pooled by the mean.
  ConvNeXt,      ///< A layer norm follows the mean.
  Transformer,   ///< Its pooled features are its class token.
};

struct Backbone {
  std::string_view name;  ///< In study files.
  std::string_view timm_name;
  std::string_view repository;  ///< On the Hugging Face hub. Empty where `url` takes its place.
  std::string_view url;         ///< Of a file whose name ends with the first digits of its SHA-256.
  Normalisation normalisation;
  /// timm's last Linear. Empty where timm has further layers between the features and it.
  std::string_view classifier;
  /// Adds the layers of timm's forward_features after `image`, and returns the last.
  int (*build)(Builder& builder, int image);
  Family family = Family::Classic;
  int patch = 1;                              ///< Each side of an image is a multiple of it.
  std::string_view pretraining = "ImageNet";  ///< What the published weights have seen.
};

std::span<const Backbone> backbones();

/// By its own name or timm's. An unknown name is an InputError that suggests the nearest.
const Backbone& find_backbone(std::string_view name);

/// From the grey image to the last feature map. `standardise` scales each image by its own mean and
/// deviation in place of the backbone's constants. A size that it cannot take is an InputError that gives the
/// nearest.
Graph backbone_graph(const Backbone& backbone, int height, int width, bool standardise = false);

/// Makes a backbone_graph() end with timm's pooled features, which are what timm's classifier reads.
void add_own_pool(Graph& graph, const Backbone& backbone);

}  // namespace consilium::network
