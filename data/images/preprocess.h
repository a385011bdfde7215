#pragma once

#include <compare>
#include <string>

namespace consilium::data {

/// What is done to an image on its way to a model's size, in training and ever after. prepare.h does it.
struct Preprocess {
  float crop = 0;                 ///< The share that is cut off each side.
  bool pad = false;               ///< Black margins keep the image's shape, in place of stretching.
  std::string equalise = "none";  ///< Or "clahe".
  bool lungs = false;             ///< All but the lungs is blacked out.
  auto operator<=>(const Preprocess&) const = default;
};

}  // namespace consilium::data
