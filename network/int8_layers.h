#pragma once

#include <set>
#include <string>

#include "network/network.h"

namespace consilium::network {

using LayerNames = std::set<std::string>;

/// The name of the colour node in a user's own network. int8 was not measured on those, so they get none.
inline constexpr const char* users_input = "consilium_input";

/// The layers of a frozen prefix that multiply in int8 where the precision allows it: those in the kinds of
/// block for which it was measured to cost no accuracy. A model file in int8 relies on this choice.
LayerNames int8_layers(const Graph& frozen_prefix);

/// Those of all its frozen prefixes, by their names in join().
LayerNames int8_layers(const Network& network);

}  // namespace consilium::network
