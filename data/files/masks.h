#pragma once

#include <string>
#include <vector>

#include "data/files/listing.h"

namespace consilium::data {

struct MaskFile {
  std::string path, id;
  std::string image;  ///< The id of the image that it belongs to; empty if there is none.
};

/// Moves the masks out of a folder's images, going by names alone. A word such as "mask" in the name of a
/// file or its folder makes a mask. One that may mean something else, such as "gt" or "label", does so only
/// if most files that have it find their image.
std::vector<MaskFile> take_masks(std::vector<ImageFile>& images);

}  // namespace consilium::data
