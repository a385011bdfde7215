#pragma once

#include <cstddef>
#include <functional>

namespace consilium {

/// The cores that this process may run on.
int available_cores();

/// Calls `body(i)` for each i below `count`, in no fixed order. Rethrows the first exception.
void parallel_for(size_t count, const std::function<void(size_t)>& body, int threads = available_cores());

}  // namespace consilium
