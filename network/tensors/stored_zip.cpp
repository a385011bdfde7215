#include "network/tensors/stored_zip.h"

#include "network/tensors/array_formats.h"

// Offsets are those of PKWARE's APPNOTE.TXT, section 4.3.
namespace consilium::network {
namespace {

/// Stands for a value that is in the ZIP64 record.
constexpr uint32_t too_large = 0xffffffff;

template <class Number>
uint64_t field(std::string_view bytes, uint64_t offset) {
  return Cursor(bytes).skip(offset).read<Number>();
}

std::string_view from(std::string_view bytes, uint64_t offset) { return Cursor(bytes).skip(offset).rest(); }

uint64_t directory_offset(std::string_view archive) {
  const size_t end = archive.rfind("PK\5\6");
  const uint64_t offset = field<uint32_t>(from(archive, end), 16);
  if (offset != too_large) return offset;
  const uint64_t record = field<uint64_t>(from(archive, end - 20), 8);
  return field<uint64_t>(from(archive, record), 48);
}

Cursor zip64_values(std::string_view extra) {
  for (Cursor records(extra); !records.rest().empty();) {
    const auto tag = records.read<uint16_t>();
    const std::string_view values = records.take(records.read<uint16_t>());
    if (tag == 1) return Cursor(values);
  }
  return Cursor("");
}

}  // namespace

std::map<std::string_view, std::string_view> stored_zip_members(
    std::string_view archive, std::map<std::string_view, uint32_t>* checksums) {
  std::map<std::string_view, std::string_view> members;
  for (Cursor directory(from(archive, directory_offset(archive))); directory.rest().starts_with("PK\1\2");) {
    const std::string_view entry = directory.take(46);
    const std::string_view name = directory.take(field<uint16_t>(entry, 28));
    Cursor large = zip64_values(directory.take(field<uint16_t>(entry, 30)));
    directory.skip(field<uint16_t>(entry, 32));
    if (field<uint16_t>(entry, 10) != 0)
      throw Unreadable("it is a compressed archive; unpack it, or save it again with PyTorch");

    const auto widened = [&](int offset) {
      const uint64_t value = field<uint32_t>(entry, offset);
      return value == too_large ? large.read<uint64_t>() : value;
    };
    if (checksums) (*checksums)[name] = field<uint32_t>(entry, 16);
    widened(24);
    const uint64_t size = widened(20);
    const std::string_view local = from(archive, widened(42));
    members[name] =
        Cursor(local).skip(30 + field<uint16_t>(local, 26) + field<uint16_t>(local, 28)).take(size);
  }
  return members;
}

}  // namespace consilium::network
