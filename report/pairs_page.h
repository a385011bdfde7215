#pragma once

#include <span>
#include <string>
#include <vector>

namespace consilium::report {

struct Picture {
  std::string caption, png;
};

/// Pictures that stand in a row, under one heading.
struct PictureRow {
  std::string heading;
  std::vector<Picture> pictures;
};

/// A page that shows the first `rows` of `all` doubtful pairs, and needs no other file. All text is escaped.
std::string pairs_page(std::span<const PictureRow> rows, size_t all);

}  // namespace consilium::report
