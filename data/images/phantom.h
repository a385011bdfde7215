#pragma once

#include <array>
#include <cstdint>

#include "data/images/image.h"

namespace consilium::data {

/// Hazy patches at the edges of both lungs; clear lungs; one dense lobe.
inline constexpr std::array phantom_classes = {"COVID", "Normal", "Pneumonia"};

/// A drawn chest of class `label`. Each (seed, label, number) has an anatomy of its own.
Image phantom(uint64_t seed, int label, int number, int side);

/// Writes `folder/<class>/<class>-<number>.png`, on all cores.
void write_phantoms(const fs::path& folder, int per_class, int side = 128, uint64_t seed = 1);

}  // namespace consilium::data
