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
};

std::span<const Backbone> backbones();

/// By its own name or timm's. An unknown name is an InputError that suggests the nearest.
const Backbone& find_backbone(std::string_view name);

/// From the grey image to the last feature map. `standardise` scales each image by its own mean and
/// deviation in place of the backbone's constants. Too small an image is an InputError that gives the least.
Graph backbone_graph(const Backbone& backbone, int height, int width, bool standardise = false);

}  // namespace consilium::network
