#pragma once

#include <optional>
#include <string>
#include <vector>

#include "network/network.h"

namespace consilium::network {

/// A backbone or, with `network`, another member.
struct TrunkSpec {
  std::string name;  ///< The backbone's or the member's.
  /// The member's, for the same image size. It is joined, cut before its classifier and wholly frozen.
  std::optional<Network> network;
  std::string freeze;  ///< A backbone's last frozen layer, "backbone" for all of it, or empty for none.
};

struct HeadSpec {
  std::string pool = "average";     ///< The backbone's own pooling, or "max", "flatten".
  bool batch_norm = false;          ///< After pooling.
  std::vector<int> hidden;          ///< Widths.
  std::string activation = "relu";  ///< Or "gelu". It follows each hidden layer.
  std::vector<float> dropout;       ///< Before each Linear: no rate, one for all, or one for each.
};

struct NetworkSpec {
  int height = 224, width = 224;
  bool standardise = false;  ///< Backbones see each image scaled by its own mean and deviation.
  std::vector<TrunkSpec> trunks;
  std::string fusion = "concatenate";  ///< Or "sum": of the maps, each after a 1 x 1 convolution.
  int projection = 0;                  ///< The channels of that sum. 0: those of the narrowest map.
  HeadSpec head;
  int classes = 2;
  /// In place of the backbones' constants: none, one for all three colours, or one for each.
  std::vector<float> mean, deviation;
  float drop_path = 0;         ///< See add_drop_paths().
  std::vector<Trunk> columns;  ///< From column_trunk(). They join the trunks' pooled features.
};

/// The trunks keep their order. A lone backbone has no prefix; any other trunk's is "<name>.".
/// Trunk::frozen takes in the nodes without parameters that directly follow the frozen layers, unless more
/// values would then cross the cut.
/// A lone backbone with an average pool and nothing else names its classifier as timm does.
/// A spec that cannot be built is an InputError.
Network assemble(const NetworkSpec& spec);

}  // namespace consilium::network
