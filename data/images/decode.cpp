#include "data/images/decode.h"

#include <fcntl.h>

#include <system_error>

#include "base/error.h"
#include "data/images/dicom.h"
#include "data/images/raster.h"

namespace consilium::data {
namespace {

constexpr uint64_t max_file_bytes = uint64_t{1} << 30;

std::string read_bytes(const fs::path& path) {
  try {
    const File file(path, O_RDONLY);
    if (file.size() > max_file_bytes) throw InputError("is larger than the limit of 1 GiB");
    std::string bytes(file.size(), '\0');
    file.read_at(0, bytes.data(), bytes.size());
    return bytes;
  } catch (const std::system_error& error) {
    throw InputError("cannot be read: " + error.code().message());
  }
}

}  // namespace

Decoded decode(std::string_view bytes, int max_side) {
  if (bytes.empty()) throw InputError("is empty");
  if (const Format format = format_of(bytes); format != Format::dicom) {
    const Header header = read_header(format, bytes);
    check_size(header.height, header.width);
    return {decode_raster(format, header, bytes, max_side)};
  }
  Decoded decoded = decode_dicom(bytes);
  decoded.image = limit_side(std::move(decoded.image), max_side);
  return decoded;
}

Decoded read_and_decode(const fs::path& path, int max_side) { return decode(read_bytes(path), max_side); }

Image decode_file(const fs::path& path, int max_side) {
  try {
    return read_and_decode(path, max_side).image;
  } catch (const InputError& error) {
    throw InputError(path.string() + " " + error.what());
  }
}

}  // namespace consilium::data
