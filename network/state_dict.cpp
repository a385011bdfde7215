#include "network/state_dict.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/digest.h"
#include "base/error.h"
#include "network/foreign_tensors.h"
#include "network/model_file.h"

namespace consilium::network {
namespace {

using Tensors = std::map<std::string, Array>;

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
    if (!full_name.starts_with(prefix)) continue;
    const std::string name = full_name.substr(prefix.size()), module = name.substr(0, name.find('.'));
    const bool is_layer =
        array.shape.size() == 4 || name.ends_with(".gamma") || name.ends_with(".qkv.weight");
    const bool adds_tokens = name == "reg_token" || name == "register_tokens" || name == "dist_token";
    // The modules of a classifier are the user's own.
    if (!taken.tensors.contains(name) &&
        (adds_tokens || (is_layer && module != "head" && modules.contains(module))))
      throw mismatch(path, "the backbone has no place for its tensor '" + name + "'");
  }
}

/// The grid of patches that the position embedding `name` is for. Only our own files say which; in any other
/// it is the wanted one if the count agrees, or else square.
Kernel grid_of(const std::string& name, int64_t patches, const Graph& own, Kernel wanted) {
  for (const Node& node : own.nodes)
    if (node.is(op::position_embedding) && node.name == name) return node.kernel;
  const auto side = static_cast<int>(std::sqrt(patches));
  return patches == int64_t{wanted.height} * wanted.width ? wanted : Kernel{side, side};
}

/// Brings the tensors that may differ in shape to those of `graph`. Returns whether a grey stem was among
/// them.
bool adapt(Tensors& tensors, const std::string& prefix, const Graph& graph, const Graph& own) {
  bool grey = false;
  for (const Node& node : graph.nodes) {
    const bool is_stem = node.is(op::convolution) && graph.nodes[node.inputs[0]].is(op::colour);
    if (!is_stem && !node.is(op::position_embedding)) continue;
    const auto found = tensors.find(prefix + parameters_of(graph, node)[0].name);
    if (found == tensors.end()) continue;
    Array& array = found->second;
    if (is_stem && array.shape.size() == 4 &&
        fits(array, {node.shape.channels, 1, node.kernel.height, node.kernel.width})) {
      array = spread_over_colours(array);
      grey = true;
    } else if (!is_stem && array.shape.size() == 3 && array.shape[1] > 1) {
      const Kernel grid = grid_of(found->first, array.shape[1] - 1, own, node.kernel);
      if (grid != node.kernel && fits(array, {1, 1 + int64_t{grid.height} * grid.width, node.shape.channels}))
        array = resized_positions(array, grid, node.kernel);
    }
  }
  return grey;
}

}  // namespace

Arrays read_state_dict(const fs::path& path, const Graph& graph) {
  Arrays file = read_arrays(path);
  Graph own;
  if (is_model_file(file)) {
    ModelFile model = read_model(path);
    own = join(model.network);
    file = std::move(model.weights);
  }
  Tensors tensors = with_timm_names(std::move(file.tensors));

  const std::vector<Parameter> wanted = parameters_of(graph);
  const std::string prefix = wanted.empty() ? "" : find_prefix(tensors, wanted);
  Arrays taken;
  if (adapt(tensors, prefix, graph, own)) taken.metadata[grey_stem] = "true";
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
