#pragma once

#include <optional>

#include "network/operators/aten/call.h"

namespace consilium::network {

/// Which of its operands' axes an ATen operator works along, and so where it may have the axis of images.
enum class Reach {
  Elements,   ///< None. Operands broadcast.
  Along,      ///< Those of `dim`, `dims` or `dimension`, which stay.
  Reduces,    ///< Those of `dim`, or all. They may go.
  Last1,      ///< The first operand's last one,
  Last2,      ///< two,
  Last3,      ///< or three.
  Listed,     ///< As many last ones as `normalized_shape` or `pad` covers.
  Samples,    ///< All but the first.
  Product,    ///< As a matrix product.
  Attention,  ///< The last two of every operand.
  Equation,   ///< As einsum's letters say.
  Indexed,    ///< Those with an index.
  Repeats,    ///< Those that it repeats or expands.
  Reshapes,
  Permutes,
  All,  ///< So it runs only on tensors that are the same for all images.
};

/// Nothing unless the call is one that a program may make: it only computes tensors from tensors, draws
/// nothing at random, and never waits for the device.
std::optional<Reach> reach_of(const AtenCall& call);

/// Whether `word` is among the words of `list`, which blanks part.
bool is_among(std::string_view word, std::string_view list);

}  // namespace consilium::network
