#include "inference/model_input.h"

#include "data/store/store.h"

namespace consilium::inference {

MaskedImage stored_image(const data::Store& store, int row, int max_side, bool needs_lungs) {
  MaskedImage result{data::limit_side(store.image(row), max_side)};
  if (needs_lungs) result.lungs = store.lungs(row);
  for (data::Image& mask : result.lungs) mask = data::limit_side(std::move(mask), max_side);
  return result;
}

}  // namespace consilium::inference
