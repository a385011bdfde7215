#pragma once

#include <cstdint>

namespace consilium::data {

/// `out` gets `columns` rows of `rows` values, and must not overlap `in`. cv::transpose asks the processor
/// for its maker on every call, which in a virtual machine takes longer than transposing a small image.
void transpose(const uint8_t* in, int rows, int columns, uint8_t* out);
void transpose(const uint16_t* in, int rows, int columns, uint16_t* out);

}  // namespace consilium::data
