#pragma once

#include <string>

namespace consilium::data {

/// Two samples of which a person should decide whether they show one exposure.
struct DoubtfulPair {
  std::string first, second;  ///< Ids.
  std::string first_label, second_label;
  bool in_one_group = false;
  std::string doubt;  ///< One of a few fixed phrases.
};

}  // namespace consilium::data
