#pragma once

#include <string>

namespace consilium::data {

/// Something that was not taken, and why.
struct LeftOut {
  std::string item;    ///< A file or a label row.
  std::string reason;  ///< One of a few fixed phrases, to count by.
  std::string detail;  ///< May be empty.
};

}  // namespace consilium::data
