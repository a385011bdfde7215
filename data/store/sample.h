#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace consilium::data {

/// What the labels say of one finding in one image. Stores hold these numbers.
enum class Reading : int8_t { not_stated = -2, uncertain = -1, absent = 0, present = 1 };

inline bool is_known(Reading reading) { return reading >= Reading::absent; }

/// One image of a store, without its pixels. All text is valid UTF-8.
struct Sample {
  std::string id;
  int label = 0;  ///< In the store's classes. -1 in a store of findings.
  /// Equal for a patient's images and for copies of one image, and never empty.
  std::string group;
  std::string source;
  std::string view;                  ///< In capitals, such as "PA"; empty if unknown.
  std::string split;                 ///< As given: "train", "validation", "test" or empty.
  std::vector<std::string> columns;  ///< One for each of the store's kept columns.
  std::string patient;               ///< A hash of source and patient id; empty if unknown.
  std::string digest;                ///< pixel_digest() of the stored image.
  int height = 0, width = 0;
  std::vector<Reading> findings;  ///< One for each of the store's findings; empty if it has classes.
};

}  // namespace consilium::data
