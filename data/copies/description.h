#pragma once

#include "data/copies/fingerprint.h"
#include "data/copies/plane.h"

namespace consilium::data {

/// The landmark at (x, y) of `detail`, which is at least 4 pixels from its edge.
Landmark describe(const Plane& detail, float x, float y, int version);

}  // namespace consilium::data
