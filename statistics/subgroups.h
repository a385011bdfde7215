#pragma once

#include <string>
#include <vector>

#include "statistics/predictions.h"

namespace consilium::statistics {

struct Breakdown {
  size_t column = 0;
  std::vector<double> cuts;  ///< Rising. Empty: by value, or by quartiles if there are many numbers.
};

/// Reads "sex" or "age:40,60". An unknown column or bad cuts are an InputError.
Breakdown parse_breakdown(const std::string& request, const std::vector<std::string>& columns);

struct Subgroup {
  std::string column, value;
  std::vector<int> images;  ///< Rising.
};

/// Parts `images` as Options::by says. Images without a value form a subgroup of their own. Of a column with
/// very many values, the commonest are kept apart and the rest are pooled.
std::vector<Subgroup> subgroups_of(const Predictions& predictions, const std::vector<int>& images,
                                   const std::vector<std::string>& by);

}  // namespace consilium::statistics
