#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace consilium::study {

/// One clinical input of some images, as networks take it.
struct Column {
  int width = 1;
  std::vector<float> values;  ///< `width` for each image. NaN where it is missing.

  template <class Images>
  Column select(const Images& images) const {
    Column part{width};
    for (const size_t image : images) {
      const auto own = std::span(values).subspan(image * width, width);
      part.values.insert(part.values.end(), own.begin(), own.end());
    }
    return part;
  }
};

/// By name.
using Columns = std::map<std::string, Column>;

template <class Images>
Columns select(const Columns& columns, const Images& images) {
  Columns part;
  for (const auto& [name, column] : columns) part[name] = column.select(images);
  return part;
}

}  // namespace consilium::study
