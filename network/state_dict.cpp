#include "network/state_dict.h"

#include <algorithm>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "network/model_file.h"

namespace consilium::network {
namespace {

using Tensors = std::map<std::string, Array>;

/// torchvision's first DenseNets say "denselayer1.norm.1" for "denselayer1.norm1".
std::string modern_name(std::string name) {
  if (name.find("denselayer") == std::string::npos) return name;
  for (const char* old : {"norm.1.", "norm.2.", "conv.1.", "conv.2."})
    if (const size_t at = name.find(old); at != std::string::npos) name.erase(at + 4, 1);
  return name;
}

/// Whether the shapes are equal but for trailing axes of length 1.
bool fits(const Array& array, std::vector<int64_t> shape) {
  while (shape.size() > array.shape.size() && shape.back() == 1) shape.pop_back();
  const bool is_integer =
      array.element == Element::Int64 || array.element == Element::Int32 || array.element == Element::UInt8;
  return shape == array.shape && !is_integer;
}

/// What stands before the graph's names, such as "state_dict.module.". If several prefixes have all the
/// tensors, as in a checkpoint with averaged weights too, the shortest is the model itself.
std::string find_prefix(const Tensors& tensors, const std::vector<Parameter>& wanted) {
  const std::string& first = wanted.front().name;
  std::string best;
  ptrdiff_t most = 0;
  for (const auto& [name, array] : tensors) {
    if (name != first && !name.ends_with("." + first)) continue;
    const std::string prefix = name.substr(0, name.size() - first.size());
    const ptrdiff_t found =
        std::ranges::count_if(wanted, [&](const Parameter& p) { return tensors.contains(prefix + p.name); });
    if (found < most || (found == most && prefix.size() >= best.size())) continue;
    most = found;
    best = prefix;
  }
  return best;
}

std::string shape_text(const std::vector<int64_t>& shape) {
  std::string text;
  for (const int64_t length : shape) text += (text.empty() ? "" : ", ") + std::to_string(length);
  return "[" + text + "]";
}

InputError mismatch(const fs::path& path, const std::string& fault) {
  return InputError{path.string() + " does not hold this backbone's weights under timm's names: " + fault};
}

/// A deeper network of the same family has every tensor of a shallower one, so only the surplus shows it.
void refuse_deeper(const Tensors& tensors, const std::string& prefix, const Arrays& taken,
                   const fs::path& path) {
  std::set<std::string> modules;
  for (const auto& [name, array] : taken.tensors) modules.insert(name.substr(0, name.find('.')));
  for (const auto& [full_name, array] : tensors) {
    if (array.shape.size() != 4 || !full_name.starts_with(prefix)) continue;
    const std::string name = full_name.substr(prefix.size());
    if (!taken.tensors.contains(name) && modules.contains(name.substr(0, name.find('.'))))
      throw mismatch(path, "the backbone has no place for its tensor '" + name + "'");
  }
}

}  // namespace

Arrays read_state_dict(const fs::path& path, const Graph& graph) {
  Arrays file = read_arrays(path);
  if (is_model_file(file)) file = read_model(path).weights;
  Tensors tensors;
  for (auto& [name, array] : file.tensors) tensors[modern_name(name)] = std::move(array);

  const std::vector<Parameter> wanted = parameters_of(graph);
  const std::string prefix = wanted.empty() ? "" : find_prefix(tensors, wanted);
  Arrays taken;
  for (const auto& [name, shape] : wanted) {
    const auto found = tensors.find(prefix + name);
    if (found == tensors.end()) throw mismatch(path, "it lacks '" + name + "'");
    if (!fits(found->second, shape))
      throw mismatch(path, "'" + name + "' should be floating-point of shape " + shape_text(shape) +
                               ", and has shape " + shape_text(found->second.shape));
    (taken.tensors[name] = found->second).shape = shape;
  }
  refuse_deeper(tensors, prefix, taken, path);
  return taken;
}

std::string weights_digest(const fs::path& path) { return digest(MappedFile(path).bytes()); }

}  // namespace consilium::network
