#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

#include "network/tensors/array_formats.h"

namespace consilium::network {

/// A Python object as a pickle describes it. Nothing is imported or called.
struct PickleValue {
  enum class Kind {
    Other,  ///< None, a float, or anything else that a state dict does not need.
    Integer,
    Text,
    Sequence,
    Dictionary,  ///< `items` are keys and values in turn.
    Name,        ///< Of a class or function: `text`, without its module.
    Call,        ///< Of the name in `text`, with `items` as arguments.
    Persistent,  ///< A reference, `items`, to data outside the pickle.
  };
  Kind kind = Kind::Other;
  int64_t integer = 0;
  std::string_view text;
  std::vector<const PickleValue*> items;  ///< May form cycles.
};

/// Reads one pickle of protocol 2 to 5. Its values live in `values`, and their text in the cursor's bytes.
const PickleValue& unpickle(Cursor& cursor, std::deque<PickleValue>& values);

}  // namespace consilium::network
