#pragma once

#include "data/copies/fingerprint.h"

namespace consilium::data {

/// From this likeness on, two images show one exposure.
inline constexpr double copy_likeness = 0.6;

/// Lays one image over the other, by the shift and stretch that most landmarks agree on, and correlates their
/// fine detail in each of 16 regions. Returns what three quarters of the regions reach, so that a shared
/// border or caption counts for nothing; 0 if the images cannot be aligned.
double likeness(const Fingerprint& a, const Fingerprint& b);

}  // namespace consilium::data
