#include "inference/shared_weights.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "network/tensors/checksum.h"

namespace consilium::inference {
namespace {

/// Each is a model's file, and what stands before a tensor's name there.
using Uses = std::vector<std::pair<fs::path, std::string>>;

/// How long the trunks' prefixes before a name are. A member that builds on another adds one to the other's.
size_t prefix_length(std::string_view name, const std::set<std::string>& prefixes) {
  for (const std::string& prefix : prefixes)
    if (!prefix.empty() && name.starts_with(prefix))
      return prefix.size() + prefix_length(name.substr(prefix.size()), prefixes);
  return 0;
}

}  // namespace

std::map<fs::path, network::Arrays> share_weights(std::map<fs::path, network::ModelFile>& models) {
  std::set<std::string> prefixes;
  for (const auto& [file, model] : models)
    for (const network::Trunk& trunk : model.network.trunks) prefixes.insert(trunk.prefix);

  std::map<std::tuple<std::string, std::vector<int64_t>, std::string_view>, Uses> uses_by_tensor;
  for (auto& [file, model] : models) {
    model.shared.clear();
    for (const auto& [name, array] : model.weights.tensors) {
      const size_t length = prefix_length(name, prefixes);
      uses_by_tensor[{name.substr(length), array.shape, array.bytes}].emplace_back(file,
                                                                                   name.substr(0, length));
    }
  }

  std::map<Uses, network::Arrays> groups;
  for (const auto& [tensor, uses] : uses_by_tensor) {
    if (uses.front().first == uses.back().first) continue;
    const std::string& name = std::get<0>(tensor);
    for (const auto& [file, prefix] : uses)
      groups[uses].tensors.try_emplace(name, models.at(file).weights.tensors.extract(prefix + name).mapped());
  }

  std::map<fs::path, network::Arrays> files;
  for (auto& [uses, arrays] : groups) {
    const fs::path path =
        fs::path("models/frozen") / (network::checksum_of(arrays).substr(0, 16) + ".safetensors");
    for (const auto& [file, prefix] : uses)
      models.at(file).shared.push_back({path.lexically_relative(file.parent_path()), prefix});
    files[path] = std::move(arrays);
  }
  return files;
}

}  // namespace consilium::inference
