#pragma once

#include <array>

#include "network/builder.h"

// Each adds its layers after the normalised `image`, under timm's names, and returns the last feature map.
namespace consilium::network {

enum class ResidualBlock { Basic, Bottleneck };

int resnet(Builder& net, int image, ResidualBlock block, std::array<int, 4> depths);
int vgg(Builder& net, int image, std::array<int, 5> depths);
int densenet(Builder& net, int image, std::array<int, 4> depths);
int xception(Builder& net, int image);
int inception_resnet_v2(Builder& net, int image);
int nasnet_large(Builder& net, int image);
/// `width` is the first stage's.
int convnext(Builder& net, int image, int width, std::array<int, 4> depths);
/// `width` and `depth` multiply those of B0.
int efficientnet(Builder& net, int image, double width, double depth);

struct Transformer {
  int patch, width;
  bool layer_scale;
};
/// Its last node lays the patches' tokens out as a map.
int vision_transformer(Builder& net, int image, Transformer size);

}  // namespace consilium::network
