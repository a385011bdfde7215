#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "network/tensors/arrays.h"

namespace consilium::network::onnx {

using Ints = std::vector<int64_t>;

struct Attribute {
  std::string name;
  std::variant<int, float, Ints, std::string> value;
};

/// Beside an ONNX file: where its weights lie if they are external.
fs::path external_data_path(const fs::path& path);

/// Builds an ONNX model of operator set 17. Values are known by the names that its calls return.
class Writer {
 public:
  /// Both are float32, and `shape` follows a first axis of any length.
  void input(const std::string& name, const Ints& shape);
  void output(const std::string& name, const std::string& value, const Ints& shape);

  /// float32 or int64.
  std::string constant(Array array);
  std::string floats(const std::vector<float>& values, Ints shape);
  std::string scalar(double value) { return floats({static_cast<float>(value)}, {}); }
  std::string ints(const Ints& values);

  std::string node(const std::string& op, const std::vector<std::string>& inputs,
                   const std::vector<Attribute>& attributes = {});
  /// To `shape` after the first axis.
  std::string reshape(const std::string& value, Ints shape);
  void metadata(const std::string& key, const std::string& value);

  /// Constants of more than `external_bytes` in all go to external_data_path().
  void save(const fs::path& path, int64_t external_bytes) const;

 private:
  struct Call {
    std::string op;
    std::vector<std::string> inputs;
    std::string output;
    std::vector<Attribute> attributes;
  };

  std::vector<std::pair<std::string, Ints>> inputs_, outputs_;
  std::vector<std::pair<std::string, Array>> constants_;
  std::vector<Call> calls_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace consilium::network::onnx
