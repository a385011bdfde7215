#include "data/images/image.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <stdexcept>

#include "base/digest.h"

namespace consilium::data {
namespace {

cv::Mat matrix_of(std::span<const uint8_t> bytes, int height, int width, int channels) {
  if (bytes.size() != static_cast<size_t>(height) * width * channels)
    throw std::invalid_argument("the pixels do not fit the image's size");
  return {height, width, CV_8UC(channels), const_cast<uint8_t*>(bytes.data())};
}

std::string png_of(const cv::Mat& matrix) {
  std::vector<uint8_t> bytes;
  if (!cv::imencode(".png", matrix, bytes)) throw std::runtime_error("cannot encode a PNG file");
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::string pixel_digest(const Image& image) {
  return digest(digest(bytes_of(image.pixels)) + std::to_string(image.width));
}

std::string encode_png(const Image& image) {
  return png_of(matrix_of(image.pixels, image.height, image.width, 1));
}

std::string encode_png(std::span<const uint8_t> rgb, int height, int width) {
  cv::Mat bgr;
  cv::cvtColor(matrix_of(rgb, height, width, 3), bgr, cv::COLOR_RGB2BGR);
  return png_of(bgr);
}

void write_png(const fs::path& path, const Image& image) { write_unsynced(path, encode_png(image)); }

void write_png(const fs::path& path, std::span<const uint8_t> rgb, int height, int width) {
  write_unsynced(path, encode_png(rgb, height, width));
}

}  // namespace consilium::data
