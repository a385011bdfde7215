#pragma once

#include "network/graph.h"
#include "network/tensors/arrays.h"

/// Tensors as other libraries keep them, made into those that timm's models have.
namespace consilium::network {

/// Renames the tensors of torchvision's first DenseNets and of Hugging Face's DINOv2, and packs the queries,
/// keys and values of the latter. All others stay as they are.
std::map<std::string, Array> with_timm_names(std::map<std::string, Array> tensors);

/// A position embedding of [1, 1 + patches, channels] for another grid of patches: bicubic with
/// antialiasing, as in timm's resample_abs_pos_embed. The class token's stays.
Array resized_positions(const Array& positions, Kernel from, Kernel to);

/// A convolution's weight for one grey channel, as one that gives the same on three equal ones.
Array spread_over_colours(const Array& weight);

}  // namespace consilium::network
