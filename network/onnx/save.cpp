// Apart from writer.cpp, so that only a program that saves a model links protobuf.

#include <onnx.pb.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "network/onnx/writer.h"

namespace consilium::network::onnx {
namespace {

/// Runtimes map external weights, and need small constants such as shapes in the graph itself.
constexpr size_t page = 4096;

void fill(::onnx::StringStringEntryProto* entry, const std::string& key, const std::string& value) {
  entry->set_key(key);
  entry->set_value(value);
}

void fill(::onnx::ValueInfoProto* info, const std::string& name, const Ints& shape) {
  info->set_name(name);
  auto* type = info->mutable_type()->mutable_tensor_type();
  type->set_elem_type(::onnx::TensorProto::FLOAT);
  type->mutable_shape()->add_dim()->set_dim_param("images");
  for (const int64_t length : shape) type->mutable_shape()->add_dim()->set_dim_value(length);
}

void fill(::onnx::AttributeProto* attribute, const Attribute& given) {
  attribute->set_name(given.name);
  if (const int* whole = std::get_if<int>(&given.value)) {
    attribute->set_type(::onnx::AttributeProto::INT);
    attribute->set_i(*whole);
  } else if (const float* real = std::get_if<float>(&given.value)) {
    attribute->set_type(::onnx::AttributeProto::FLOAT);
    attribute->set_f(*real);
  } else if (const auto* text = std::get_if<std::string>(&given.value)) {
    attribute->set_type(::onnx::AttributeProto::STRING);
    attribute->set_s(*text);
  } else {
    attribute->set_type(::onnx::AttributeProto::INTS);
    for (const int64_t item : std::get<Ints>(given.value)) attribute->add_ints(item);
  }
}

void fill(::onnx::TensorProto* tensor, const std::string& name, const Array& array,
          const std::optional<NewFile>& external, const std::string& location) {
  tensor->set_name(name);
  tensor->set_data_type(array.element == Element::Int64 ? ::onnx::TensorProto::INT64
                                                        : ::onnx::TensorProto::FLOAT);
  for (const int64_t length : array.shape) tensor->add_dims(length);
  if (!external || array.bytes.size() < page)
    return tensor->set_raw_data(array.bytes.data(), array.bytes.size());
  const uint64_t offset = (external->file().size() + page - 1) / page * page;
  external->file().write_at(offset, array.bytes);
  tensor->set_data_location(::onnx::TensorProto::EXTERNAL);
  fill(tensor->add_external_data(), "location", location);
  fill(tensor->add_external_data(), "offset", std::to_string(offset));
  fill(tensor->add_external_data(), "length", std::to_string(array.bytes.size()));
}

}  // namespace

void Writer::save(const fs::path& path, int64_t external_bytes) const {
  ::onnx::ModelProto model;
  model.set_ir_version(::onnx::IR_VERSION);
  model.set_producer_name("consilium");
  model.set_producer_version(CONSILIUM_VERSION);
  model.add_opset_import()->set_version(17);
  for (const auto& [key, value] : metadata_) fill(model.add_metadata_props(), key, value);

  ::onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("consilium");
  for (const auto& [name, shape] : inputs_) fill(graph.add_input(), name, shape);
  for (const auto& [name, shape] : outputs_) fill(graph.add_output(), name, shape);
  for (const Call& call : calls_) {
    ::onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(call.op);
    for (const std::string& input : call.inputs) node.add_input(input);
    node.add_output(call.output);
    for (const Attribute& attribute : call.attributes) fill(node.add_attribute(), attribute);
  }

  auto total = static_cast<int64_t>(model.ByteSizeLong());
  for (const auto& [name, array] : constants_) total += std::ssize(array.bytes);
  std::optional<NewFile> external;
  if (total > external_bytes) external.emplace(external_data_path(path));
  for (const auto& [name, array] : constants_)
    fill(graph.add_initializer(), name, array, external, external_data_path(path).filename());

  NewFile file(path);
  if (!model.SerializeToFileDescriptor(file.file().descriptor()))
    throw std::system_error(errno, std::generic_category(), "cannot write " + path.string());
  if (external) external->commit();
  file.commit();
}

}  // namespace consilium::network::onnx
