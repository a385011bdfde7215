#pragma once

#include "data/copies/alignment.h"

namespace consilium::data {

/// Within this of 0, a margin leaves doubt: poor copies and one patient's films both occur there.
inline constexpr float doubtful_margin = 0.1F;

struct Likeness {
  /// By how much two images are more alike than copies must be: about 0.3 for most copies.
  float margin = -1;
  Alignment alignment;

  bool is_copy() const { return margin >= 0; }
};

/// Whether two images show one exposure. Lays one over the other as most landmarks suggest, and correlates
/// their fine detail in each of 16 regions. Three quarters must agree, so that a shared border or caption
/// counts for nothing. Regions that would fit better if moved count against it: between two films a patient
/// breathes and turns, while a copy moves as one piece.
Likeness compare(const Fingerprint& a, const Fingerprint& b);

}  // namespace consilium::data
