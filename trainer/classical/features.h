#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "study/fits/job.h"

namespace consilium::trainer {

/// Turns an image into one byte a feature: the pixels outside the masked centre, row after row, and then
/// their histogram, where a grey level that c of n pixels have is 255 * log(1 + c) / log(1 + n), rounded.
class Features {
 public:
  /// A mask always leaves the outermost pixels. Settings that ask for no feature are an InputError.
  Features(const study::ClassicalFit& settings, int height, int width);

  size_t size() const { return (pixels_ ? visible_ : 0) + (histogram_ ? levels : 0); }
  /// Writes size() bytes.
  void extract(const uint8_t* image, uint8_t* into) const;

 private:
  static constexpr size_t levels = 256;
  struct Run {
    size_t start, length;
  };

  bool pixels_, histogram_;
  std::vector<Run> runs_;  ///< Of the pixels that are not masked.
  size_t visible_ = 0;
};

}  // namespace consilium::trainer
