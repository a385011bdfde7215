#include "network/onnx/writer.h"

#include "base/digest.h"

namespace consilium::network::onnx {

fs::path external_data_path(const fs::path& path) { return path.string() + ".data"; }

void Writer::input(const std::string& name, const Ints& shape) { inputs_.emplace_back(name, shape); }

void Writer::output(const std::string& name, const std::string& value, const Ints& shape) {
  calls_.push_back({"Identity", {value}, name});
  outputs_.emplace_back(name, shape);
}

std::string Writer::constant(Array array) {
  return constants_.emplace_back("constant" + std::to_string(constants_.size()), std::move(array)).first;
}

std::string Writer::floats(const std::vector<float>& values, Ints shape) {
  return constant(own_array(Element::Float32, std::move(shape), std::string(bytes_of(values))));
}

std::string Writer::ints(const Ints& values) {
  return constant(own_array(Element::Int64, {std::ssize(values)}, std::string(bytes_of(values))));
}

std::string Writer::node(const std::string& op, const std::vector<std::string>& inputs,
                         const std::vector<Attribute>& attributes) {
  calls_.push_back({op, inputs, op + std::to_string(calls_.size()), attributes});
  return calls_.back().output;
}

std::string Writer::reshape(const std::string& value, Ints shape) {
  shape.insert(shape.begin(), -1);
  return node("Reshape", {value, ints(shape)});
}

void Writer::metadata(const std::string& key, const std::string& value) { metadata_[key] = value; }

}  // namespace consilium::network::onnx
