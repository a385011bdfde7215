#pragma once

#include <span>

#include "data/labels/entry.h"

namespace consilium::data {

/// Writes the masks of the index's samples into further shards of `store`, and lists them in the index. Each
/// is stretched so that its brightest pixel is 255, and then to its sample's size. A mask that cannot be
/// read, or whose image is no sample, is left out.
void store_masks(std::span<const MaskEntry> masks, Index& index, const fs::path& store);

}  // namespace consilium::data
