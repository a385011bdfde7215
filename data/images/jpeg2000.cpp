#include "data/images/jpeg2000.h"

#include <openjpeg.h>

#include <algorithm>
#include <memory>
#include <span>

#include "base/error.h"

namespace consilium::data {
namespace {

template <class Handle>
using Owner = std::unique_ptr<Handle, void (*)(Handle*)>;

struct Cursor {
  std::string_view bytes;
  size_t at = 0;
};

Owner<opj_stream_t> stream_of(Cursor& cursor) {
  Owner<opj_stream_t> stream(opj_stream_default_create(OPJ_TRUE), opj_stream_destroy);
  if (!stream) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(stream.get(), cursor.bytes.size());
  opj_stream_set_read_function(stream.get(), [](void* into, OPJ_SIZE_T count, void* data) -> OPJ_SIZE_T {
    auto& [bytes, at] = *static_cast<Cursor*>(data);
    if (at >= bytes.size()) return -1;
    const size_t copied = bytes.copy(static_cast<char*>(into), count, at);
    at += copied;
    return copied;
  });
  opj_stream_set_skip_function(stream.get(), [](OPJ_OFF_T count, void* data) {
    static_cast<Cursor*>(data)->at += count;
    return count;
  });
  opj_stream_set_seek_function(stream.get(), [](OPJ_OFF_T position, void* data) -> OPJ_BOOL {
    static_cast<Cursor*>(data)->at = position;
    return OPJ_TRUE;
  });
  return stream;
}

void require(bool good) {
  if (!good) throw InputError("has JPEG 2000 pixels that are truncated or damaged");
}

}  // namespace

std::vector<uint16_t> decode_jpeg2000(std::string_view bytes, int height, int width, int components) {
  Cursor cursor{bytes};
  const Owner<opj_stream_t> stream = stream_of(cursor);
  const Owner<opj_codec_t> codec(
      opj_create_decompress(bytes.starts_with("\xFF\x4F") ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
      opj_destroy_codec);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  require(codec && opj_setup_decoder(codec.get(), &parameters));
  opj_image_t* header = nullptr;
  const bool has_header = opj_read_header(stream.get(), codec.get(), &header);
  const Owner<opj_image_t> image(header, opj_image_destroy);
  const auto has_shape = [&] {
    return image->numcomps == components &&
           std::ranges::all_of(std::span(image->comps, components), [&](const auto& plane) {
             return plane.h == height && plane.w == width && plane.prec <= 16;
           });
  };
  require(has_header && has_shape());
  require(opj_decode(codec.get(), stream.get(), image.get()) &&
          opj_end_decompress(codec.get(), stream.get()) && has_shape());
  std::vector<uint16_t> samples;
  for (const opj_image_comp_t& plane : std::span(image->comps, components)) {
    require(plane.data != nullptr);
    samples.insert(samples.end(), plane.data, plane.data + static_cast<size_t>(height) * width);
  }
  return samples;
}

}  // namespace consilium::data
