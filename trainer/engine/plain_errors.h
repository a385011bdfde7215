#pragma once

#include <c10/util/Exception.h>

#include <new>
#include <stdexcept>
#include <string_view>

namespace consilium::trainer {

/// Calls `work`, and turns LibTorch's errors, whose text holds stack frames, and a lack of the machine's
/// memory into a std::runtime_error for users.
template <class Work>
auto with_plain_errors(const Work& work) {
  constexpr const char* no_memory =
      "a worker ran out of memory; use fewer workers with -n, or a smaller batch or size";
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw std::runtime_error(no_memory);
  } catch (const c10::Error& error) {
    const std::string_view text = error.what_without_backtrace();
    const bool is_memory =
        text.find("out of memory") != text.npos || text.find("allocate memory") != text.npos;
    throw std::runtime_error(is_memory ? no_memory : error.what_without_backtrace());
  }
}

}  // namespace consilium::trainer
