#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/files.h"

namespace consilium::trainer {

/// Room for all features of a training set. Above `most_in_memory` bytes it is a nameless file in `scratch`,
/// which the system pages in and out, so that no size of set can exhaust memory.
std::shared_ptr<uint8_t> allocate_table(size_t bytes, const fs::path& scratch,
                                        size_t most_in_memory = size_t{256} << 20);

}  // namespace consilium::trainer
