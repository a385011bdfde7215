#pragma once

#include <vector>

#include "data/images/image.h"
#include "data/images/preprocess.h"

namespace consilium::data {
class Store;
}

namespace consilium::inference {

/// An image as a store would hold it, with its lung masks where a model needs them.
struct MaskedImage {
  data::Image image;
  std::vector<data::Image> lungs;  ///< Of the image's size.
};

/// No side exceeds `max_side`. With `needs_lungs`, a sample without a lung mask is an InputError.
MaskedImage stored_image(const data::Store& store, int row, int max_side, bool needs_lungs);

/// How a model takes its images.
struct ModelInput {
  int height = 0, width = 0;
  data::Preprocess preprocess;
  auto operator<=>(const ModelInput&) const = default;
};

}  // namespace consilium::inference
