#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/store/sample.h"

/// Clinical inputs: from a table's cells to the numbers that a network takes.
namespace consilium::run {

/// How one column's cells become numbers.
struct InputColumn {
  std::string name;
  std::vector<std::string> categories;  ///< Each has a value that is 1 or 0. None: the cells are numbers.

  int width() const { return categories.empty() ? 1 : static_cast<int>(categories.size()); }
  bool operator==(const InputColumn&) const = default;
};

/// One column's, for each image.
using Cells = std::vector<std::string>;

/// "age", "sex" or "view" for their usual spellings, so that sites may name them differently; else `name`.
std::string usual_name(const std::string& name);

/// The cells of the samples at `rows`. `kept` names their columns, and the view needs none. A column that was
/// not kept is an InputError.
Cells input_cells(const std::string& name, std::span<const data::Sample> samples, std::span<const int> rows,
                  std::span<const std::string> kept);

/// A column without values, with text among numbers, or with very many categories is an InputError.
InputColumn input_column(const std::string& name, const Cells& cells);

/// width() values for each cell, which are NaN for a missing one. A cell that is no number, or none of the
/// categories, is an InputError.
std::vector<float> encode(const InputColumn& column, const Cells& cells);

/// Whether the three functions above would take this column of all samples.
bool can_be_input(const std::string& name, std::span<const data::Sample> samples,
                  std::span<const std::string> kept);

}  // namespace consilium::run
