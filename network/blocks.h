#pragma once

#include <vector>

#include "network/network.h"

/// A trunk's blocks are its numbered modules, such as "blocks.3", "layer2.0" or "stages.1.blocks.2".
namespace consilium::network {

/// For each node, its block, counted from 1. The stem is 0, and what follows a block counts with it.
std::vector<int> blocks_of(const Graph& trunk);

/// For each node of trained_part(), how many blocks lie between it and the head's input, its own included.
/// The head's nodes have 0. These are the powers of timm's layer-wise decay of the learning rate.
std::vector<int> depths_below_head(const Network& network);

/// Stochastic depth on each residual branch that trains, at a rate that rises from 0 in the first block to
/// `rate` in the last. The frozen prefix stays as it is.
void add_drop_paths(Trunk& trunk, float rate);

}  // namespace consilium::network
