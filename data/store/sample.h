#pragma once

#include <string>
#include <vector>

namespace consilium::data {

/// One image of a store, without its pixels. All text is valid UTF-8.
struct Sample {
  std::string id;
  int label = 0;  ///< In the store's classes.
  /// Equal for a patient's images and for copies of one image, and never empty.
  std::string group;
  std::string source;
  std::string view;                  ///< In capitals, such as "PA"; empty if unknown.
  std::string split;                 ///< As given: "train", "validation", "test" or empty.
  std::vector<std::string> columns;  ///< One for each of the store's kept columns.
  std::string patient;               ///< A hash of source and patient id; empty if unknown.
  std::string digest;                ///< pixel_digest() of the stored image.
  int height = 0, width = 0;
};

}  // namespace consilium::data
