#pragma once

#include <string>

#include "network/network.h"

/// Clinical inputs, such as age. Each is a frozen trunk of its own, whose input node bears the column's name.
namespace consilium::network {

/// `width` is 1 for a number, or else the number of categories.
Trunk column_trunk(const std::string& name, int width);

/// Whether an input node takes a column, and not the image.
inline bool takes_column(const Node& input) { return !input.name.empty(); }
inline bool takes_column(const Trunk& trunk) { return takes_column(trunk.graph.nodes.at(0)); }

}  // namespace consilium::network
