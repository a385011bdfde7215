#include "data/images/raster.h"

#include <boost/sort/spreadsort/float_sort.hpp>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/error.h"
#include "data/images/grey_range.h"
#include "data/images/plain_png.h"

namespace consilium::data {
namespace {

// Callers work on many images at once, and name a bad file themselves.
bool configure_opencv() {
  cv::setNumThreads(0);
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  return true;
}

int read_mode(Format format, const Header& header, int max_side) {
  // The other codecs each have their own idea of grey.
  if (format != Format::jpeg) return cv::IMREAD_ANYCOLOR | cv::IMREAD_ANYDEPTH;
  // A JPEG holds its grey as a channel, and can shrink by leaving out the finer frequencies.
  const int64_t factor = std::max(header.height, header.width) / max_side;
  if (factor >= 4) return factor >= 8 ? cv::IMREAD_REDUCED_GRAYSCALE_8 : cv::IMREAD_REDUCED_GRAYSCALE_4;
  return factor >= 2 ? cv::IMREAD_REDUCED_GRAYSCALE_2 : cv::IMREAD_GRAYSCALE;
}

cv::Mat read_grey(std::string_view bytes, int mode) {
  const cv::_InputArray buffer(reinterpret_cast<const uint8_t*>(bytes.data()),
                               static_cast<int>(bytes.size()));
  cv::Mat matrix = cv::imdecode(buffer, mode);
  if (matrix.empty()) throw InputError("is truncated or damaged");
  if (matrix.channels() > 1) cv::cvtColor(matrix, matrix, cv::COLOR_BGR2GRAY);
  return matrix;
}

std::vector<Level> levels_of(const cv::Mat& deep) {
  std::vector<Level> levels;
  if (deep.depth() == CV_16U) {
    std::vector<int> counts(1 << 16);
    for (int y = 0; y < deep.rows; ++y)
      for (const uint16_t value : std::span(deep.ptr<uint16_t>(y), deep.cols)) ++counts[value];
    for (size_t value = 0; value < counts.size(); ++value)
      if (counts[value] > 0) levels.push_back({static_cast<double>(value), counts[value]});
    return levels;
  }
  cv::Mat1d values;
  deep.convertTo(values, CV_64F);
  const std::span all(values[0], values.total());
  boost::sort::spreadsort::float_sort(all.begin(), all.end());
  for (const double value : all) {
    if (levels.empty() || levels.back().value != value) levels.push_back({value, 0});
    ++levels.back().pixels;
  }
  return levels;
}

void stretch(const cv::Mat& deep, bool invert, cv::Mat1b& grey) {
  if (deep.depth() >= CV_32F && !cv::checkRange(deep))
    throw InputError("has pixels that are not finite numbers");
  auto [black, white] = grey_range(levels_of(deep));
  if (invert) std::swap(black, white);
  const double scale = white == black ? 0 : 255 / (white - black);
  // Converting would turn a value that overflows an int into black, however great it is.
  const cv::Mat clamped = cv::min(cv::max(deep, std::min(black, white)), std::max(black, white));
  clamped.convertTo(grey, CV_8U, scale, -black * scale);
}

}  // namespace

Image decode_raster(Format format, const Header& header, std::string_view bytes, int max_side) {
  [[maybe_unused]] static const bool configured = configure_opencv();
  try {
    cv::Mat matrix = format == Format::png ? decode_plain_png(header, bytes) : cv::Mat();
    if (matrix.empty()) matrix = read_grey(bytes, read_mode(format, header, max_side));
    Image image{matrix.rows, matrix.cols, std::vector<uint8_t>(matrix.total())};
    cv::Mat1b grey(image.height, image.width, image.pixels.data());
    // OpenCV heeds a TIFF's white-is-zero only up to 8 bits.
    matrix.depth() == CV_8U ? matrix.copyTo(grey) : stretch(matrix, header.white_is_zero, grey);
    auto [height, width] = limited_size(header.height, header.width, max_side);
    const bool turned = (height > width) != (image.height > image.width) && image.height != image.width;
    if (turned) std::swap(height, width);
    if (height != image.height || width != image.width) image = resize(image, height, width);
    return image;
  } catch (const cv::Exception& error) {
    throw InputError("cannot be decoded: " + error.err);
  }
}

}  // namespace consilium::data
