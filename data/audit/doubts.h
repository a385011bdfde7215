#pragma once

#include <array>
#include <vector>

#include "data/audit/doubtful_pair.h"
#include "data/store/store.h"

namespace consilium::data {

/// Copies whose labels differ, and pairs that barely count as copies or barely do not. Those that bear most
/// on results come first. Searches the store's fingerprints again, on all cores.
std::vector<DoubtfulPair> find_doubtful(const Store& store);

/// The first image, the second, and the second laid as the first lies. No side exceeds `max_side`.
std::array<Image, 3> side_by_side(const Store& store, const DoubtfulPair& pair, int max_side);

}  // namespace consilium::data
