#include "cluster/tensorboard.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <boost/crc.hpp>
#include <format>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "cluster/events.h"

namespace consilium::cluster {
namespace {

using nlohmann::json;

template <class Number>
std::string fixed(Number number) {
  static_assert(std::endian::native == std::endian::little);
  return std::string(bytes_of(std::array{number}));
}

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

// Protocol buffer fields.
std::string field(int number, uint64_t value) { return varint(number << 3) + varint(value); }
std::string field(int number, double value) { return varint(number << 3 | 1) + fixed(value); }
std::string field(int number, float value) { return varint(number << 3 | 5) + fixed(value); }
std::string field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  return bytes + fixed<uint32_t>(std::rotr<uint32_t>(crc32c.checksum(), 15) + 0xA282EAD8);
}

/// A TFRecord of a tensorflow.Event with the present time and these further fields.
std::string record(const std::string& fields) {
  const std::string event = field(1, wall_time()) + fields;
  return with_checksum(fixed<uint64_t>(event.size())) + with_checksum(event);
}

std::string folder_name(const json& event, const char* key) {
  const json value = event.value(key, json(""));
  std::string name = value.is_string() ? value.get<std::string>() : value.dump();
  std::ranges::replace(name, '/', '_');
  return name.starts_with('.') ? "_" + name : name;
}

}  // namespace

TensorBoard::TensorBoard(const fs::path& folder)
    : folder_(folder / "tensorboard"),
      file_name_(std::format("events.out.tfevents.{:.3f}.consilium", wall_time())) {}

void TensorBoard::add_epoch(const json& event) {
  std::string summary;
  for (const std::string tag : {"loss", "validation_loss", "validation_accuracy", "validation_auroc", "lr"}) {
    const json value = event.value(tag, json());
    if (value.is_number()) summary += field(1, field(1, tag) + field(2, value.get<float>()));
  }
  const fs::path folder = folder_ / folder_name(event, "job") / folder_name(event, "member") /
                          ("fold" + folder_name(event, "fold"));
  fs::create_directories(folder);
  const File file(folder / file_name_, O_WRONLY | O_CREAT);
  const uint64_t size = file.size();
  const std::string header = size == 0 ? record(field(3, std::string("brain.Event:2"))) : "";
  file.write_at(size, header + record(field(2, event.value("epoch", uint64_t{0})) + field(5, summary)));
}

}  // namespace consilium::cluster
