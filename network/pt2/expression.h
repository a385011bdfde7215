#pragma once

#include <map>
#include <string>
#include <string_view>

#include "network/operators/aten/call.h"

namespace consilium::network::pt2 {

struct Unknowns {
  std::map<std::string, double, std::less<>> symbols;
  Sizes input;  ///< For `L['x'].size()[2]`.
};

/// The value of a formula of sizes, as an export writes them: in SymPy's calls, or as a guard in Python's
/// operators. Truth is 1 or 0. NaN if it holds anything else.
double evaluate(std::string_view formula, const Unknowns& unknowns);

}  // namespace consilium::network::pt2
