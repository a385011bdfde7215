#pragma once

#include "data/copies/fingerprint.h"

namespace consilium::data {

/// Whether two images show one exposure. Lays one over the other, by the shift and stretch that most
/// landmarks agree on, and correlates their fine detail in each of 16 regions. Three quarters of the regions
/// must agree, so that a shared border or caption counts for nothing.
bool is_copy(const Fingerprint& a, const Fingerprint& b);

}  // namespace consilium::data
