#pragma once

#include <memory>
#include <stdexcept>
#include <string_view>

#include "network/tensors/arrays.h"

// What the readers behind read_arrays() have in common.
namespace consilium::network {

/// Says what is wrong with a file. read_arrays() adds its path.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads little-endian values, and throws Unreadable rather than pass the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) throw Unreadable("it is cut short or damaged");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }
  Cursor& skip(uint64_t count) {
    take(count);
    return *this;
  }
  template <class Number>
  Number read() {
    Number value{};
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view rest_;
};

/// Throws Unreadable for a shape that no tensor can have.
uint64_t element_count(const std::vector<int64_t>& shape);

/// The values at `strides` from the start of `data`. They are copied unless they are contiguous.
Array strided_array(Element element, const std::vector<int64_t>& shape, const std::vector<int64_t>& strides,
                    std::string_view data);

/// Gives an array that points into `file` an owner: the file, or a copy where its values are not aligned.
void keep_alive(Array& array, const std::shared_ptr<const MappedFile>& file);

/// The tensors point into `file`, and have an owner only where they had to be copied.
Arrays parse_safetensors(std::string_view file);
Arrays parse_torch(std::string_view file);

bool is_torch_file(std::string_view file);

}  // namespace consilium::network
