#pragma once

#include <functional>
#include <string_view>

namespace consilium {

/// Takes whole lines for the user. Libraries print nothing: their caller says where text goes.
using Log = std::function<void(std::string_view lines)>;

}  // namespace consilium
