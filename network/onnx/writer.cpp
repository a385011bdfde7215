#include "network/onnx/writer.h"

#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <optional>

#include "base/digest.h"

namespace consilium::network::onnx {
namespace {

using Wire = google::protobuf::internal::WireFormatLite;
using Stream = google::protobuf::io::CodedOutputStream;

// Field numbers and constants of onnx.proto. Only protobuf's inline encoders are called, so the program loads
// no library for them, and weights go from their files to the output without a copy in memory.
namespace model {
enum { ir_version = 1, producer = 2, producer_version = 3, graph = 7, opset = 8, metadata = 14 };
}
namespace opset {
enum { version = 2 };
}
namespace entry {
enum { key = 1, value = 2 };
}
namespace graph {
enum { node = 1, name = 2, initializer = 5, input = 11, output = 12 };
}
namespace node {
enum { input = 1, output = 2, op_type = 4, attribute = 5 };
}
namespace attribute {
enum { name = 1, f = 2, i = 3, ints = 8, type = 20 };
enum { float_type = 1, int_type = 2, ints_type = 7 };
}  // namespace attribute
namespace tensor {
enum { dims = 1, data_type = 2, name = 8, raw_data = 9, external_data = 13, data_location = 14 };
enum { float32 = 1, int64 = 7 };
}  // namespace tensor
namespace info {
enum { name = 1, type = 2, tensor_type = 1, elem_type = 1, shape = 2, dim = 1, dim_value = 1, dim_param = 2 };
}

/// Runtimes map external weights, and need small constants such as shapes in the graph itself.
constexpr size_t page = 4096;

template <class Write>
std::string encoded(const Write& write) {
  std::array<uint8_t, 16> bytes{};
  return {bytes.data(), write(bytes.data())};
}

std::string number(int field, int64_t value) {
  return encoded([&](uint8_t* at) { return Wire::WriteInt64ToArray(field, value, at); });
}

/// What stands before a field's `size` bytes.
std::string opening(int field, size_t size) {
  return encoded([&](uint8_t* at) {
    return Stream::WriteVarint64ToArray(size,
                                        Wire::WriteTagToArray(field, Wire::WIRETYPE_LENGTH_DELIMITED, at));
  });
}

std::string text(int field, const std::string& bytes) { return opening(field, bytes.size()) + bytes; }

std::string pair(int field, const std::string& key, const std::string& value) {
  return text(field, text(entry::key, key) + text(entry::value, value));
}

std::string value_info(const std::string& name, const Ints& shape) {
  std::string dims = text(info::dim, text(info::dim_param, "images"));
  for (const int64_t length : shape) dims += text(info::dim, number(info::dim_value, length));
  const std::string type = number(info::elem_type, tensor::float32) + text(info::shape, dims);
  return text(info::name, name) + text(info::type, text(info::tensor_type, type));
}

std::string attribute_of(const Attribute& given) {
  std::string bytes = text(attribute::name, given.name);
  if (const int* value = std::get_if<int>(&given.value))
    return bytes + number(attribute::i, *value) + number(attribute::type, attribute::int_type);
  if (const float* value = std::get_if<float>(&given.value))
    return bytes + encoded([&](uint8_t* at) { return Wire::WriteFloatToArray(attribute::f, *value, at); }) +
           number(attribute::type, attribute::float_type);
  for (const int64_t value : std::get<Ints>(given.value)) bytes += number(attribute::ints, value);
  return bytes + number(attribute::type, attribute::ints_type);
}

std::string constant_name(size_t index) { return "constant" + std::to_string(index); }

/// An initializer: encoded fields, then bytes that stay where they are.
struct Piece {
  std::string fields;
  std::string_view bytes;
};

Piece initializer(size_t index, const Array& array, const NewFile* external, const std::string& location) {
  Piece piece{text(tensor::name, constant_name(index))};
  piece.fields +=
      number(tensor::data_type, array.element == Element::Int64 ? tensor::int64 : tensor::float32);
  for (const int64_t length : array.shape) piece.fields += number(tensor::dims, length);
  if (external != nullptr && array.bytes.size() >= page) {
    const uint64_t offset = (external->file().size() + page - 1) / page * page;
    external->file().write_at(offset, array.bytes);
    piece.fields += number(tensor::data_location, 1) + pair(tensor::external_data, "location", location) +
                    pair(tensor::external_data, "offset", std::to_string(offset)) +
                    pair(tensor::external_data, "length", std::to_string(array.bytes.size()));
  } else {
    piece.fields += opening(tensor::raw_data, array.bytes.size());
    piece.bytes = array.bytes;
  }
  piece.fields.insert(0, opening(graph::initializer, piece.fields.size() + piece.bytes.size()));
  return piece;
}

}  // namespace

fs::path external_data_path(const fs::path& path) { return path.string() + ".data"; }

void Writer::input(const std::string& name, const Ints& shape) {
  graph_ += text(graph::input, value_info(name, shape));
}

void Writer::output(const std::string& name, const std::string& value, const Ints& shape) {
  graph_ += text(graph::node,
                 text(node::input, value) + text(node::output, name) + text(node::op_type, "Identity"));
  graph_ += text(graph::output, value_info(name, shape));
}

std::string Writer::constant(Array array) {
  constants_.push_back(std::move(array));
  return constant_name(constants_.size() - 1);
}

std::string Writer::floats(const std::vector<float>& values, Ints shape) {
  return constant(own_array(Element::Float32, std::move(shape), std::string(bytes_of(values))));
}

std::string Writer::ints(const Ints& values) {
  return constant(own_array(Element::Int64, {std::ssize(values)}, std::string(bytes_of(values))));
}

std::string Writer::node(const std::string& op, const std::vector<std::string>& inputs,
                         const std::vector<Attribute>& attributes) {
  std::string name = op + std::to_string(nodes_++);
  std::string fields = text(node::op_type, op) + text(node::output, name);
  for (const std::string& input : inputs) fields += text(node::input, input);
  for (const Attribute& given : attributes) fields += text(node::attribute, attribute_of(given));
  graph_ += text(graph::node, fields);
  return name;
}

void Writer::metadata(const std::string& key, const std::string& value) {
  model_ += pair(model::metadata, key, value);
}

void Writer::save(const fs::path& path, int64_t external_bytes) const {
  int64_t total = std::ssize(graph_);
  for (const Array& array : constants_) total += std::ssize(array.bytes);
  std::optional<NewFile> external;
  if (total > external_bytes) external.emplace(external_data_path(path));

  std::vector<Piece> pieces{{text(graph::name, "consilium"), graph_}};
  for (size_t i = 0; i < constants_.size(); ++i)
    pieces.push_back(
        initializer(i, constants_[i], external ? &*external : nullptr, external_data_path(path).filename()));
  size_t graph_size = 0;
  for (const Piece& piece : pieces) graph_size += piece.fields.size() + piece.bytes.size();

  NewFile file(path);
  file.append(number(model::ir_version, 8) + text(model::producer, "consilium") +
              text(model::producer_version, CONSILIUM_VERSION) +
              text(model::opset, number(opset::version, 17)) + model_ + opening(model::graph, graph_size));
  for (const Piece& piece : pieces) {
    file.append(piece.fields);
    file.append(piece.bytes);
  }
  if (external) external->commit();
  file.commit();
}

}  // namespace consilium::network::onnx
