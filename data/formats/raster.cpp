#include "data/formats/raster.h"

#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/error.h"
#include "data/formats/plain_png.h"

namespace consilium::data {
namespace {

// Callers work on many images at once, and name a bad file themselves.
bool configure_opencv() {
  cv::setNumThreads(0);
  cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
  return true;
}

cv::Mat read_grey(Format format, std::string_view bytes) {
  // A JPEG holds its grey as a channel. The other codecs each have their own idea of grey.
  const int colour = format == Format::jpeg ? cv::IMREAD_GRAYSCALE : cv::IMREAD_ANYCOLOR;
  const cv::_InputArray buffer(reinterpret_cast<const uint8_t*>(bytes.data()),
                               static_cast<int>(bytes.size()));
  cv::Mat matrix = cv::imdecode(buffer, colour | cv::IMREAD_ANYDEPTH);
  if (matrix.empty()) throw InputError("is truncated or damaged");
  if (matrix.channels() > 1) cv::cvtColor(matrix, matrix, cv::COLOR_BGR2GRAY);
  return matrix;
}

void stretch(const cv::Mat& deep, bool invert, cv::Mat1b& grey) {
  if (deep.depth() >= CV_32F && !cv::checkRange(deep))
    throw InputError("has pixels that are not finite numbers");
  double black = 0, white = 0;
  cv::minMaxLoc(deep, &black, &white);
  if (invert) std::swap(black, white);
  const double scale = white == black ? 0 : 255 / (white - black);
  deep.convertTo(grey, CV_8U, scale, -black * scale);
}

}  // namespace

Image decode_raster(Format format, const Header& header, std::string_view bytes) {
  [[maybe_unused]] static const bool configured = configure_opencv();
  try {
    cv::Mat matrix = format == Format::png ? decode_plain_png(header, bytes) : cv::Mat();
    if (matrix.empty()) matrix = read_grey(format, bytes);
    Image image{matrix.rows, matrix.cols, std::vector<uint8_t>(matrix.total())};
    cv::Mat1b grey(image.height, image.width, image.pixels.data());
    // OpenCV heeds a TIFF's white-is-zero only up to 8 bits.
    matrix.depth() == CV_8U ? matrix.copyTo(grey) : stretch(matrix, header.white_is_zero, grey);
    return image;
  } catch (const cv::Exception& error) {
    throw InputError("cannot be decoded: " + error.err);
  }
}

}  // namespace consilium::data
