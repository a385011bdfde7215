#include "network/operators/operator.h"

#include <limits>

namespace consilium::network {
namespace {

constexpr std::array table{
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name.
#define CONSILIUM_OPERATOR(name) &op::name,
#include "network/operators/table.def"  // NOLINT(readability-duplicate-include)
#undef CONSILIUM_OPERATOR
};

auto settings_of(Node node) {
  std::vector<std::variant<int, float, bool, std::string>> settings;
  for (const auto& field : node.op->fields(node))
    std::visit([&](const auto* value) { settings.emplace_back(*value); }, field);
  return settings;
}

}  // namespace

std::span<const Operator* const> operators() { return table; }

const Operator& find_operator(std::string_view name) {
  for (const Operator* row : table)
    if (row->name == name) return *row;
  std::vector<std::string> known;
  known.reserve(table.size());
  for (const Operator* row : table) known.emplace_back(row->name);
  throw unknown_name("operator", name, known);
}

bool compute_the_same(const Node& first, const Node& second) {
  return first.op == second.op && first.shape == second.shape && settings_of(first) == settings_of(second);
}

void require_fit(bool sound, const Node& node) {
  if (!sound) throw InputError("the layer '" + node.name + "' does not fit its inputs");
}

Shape checked_shape(const Node& node, int64_t height, int64_t width, int64_t channels) {
  if (height < 1 || width < 1) throw MapTooSmall("the image is too small for the layer '" + node.name + "'");
  require_fit(channels >= 1, node);
  if (static_cast<double>(height) * width * channels > std::numeric_limits<int>::max())
    throw InputError("one image would take over 2^31 values in a layer; choose a smaller size");
  return {static_cast<int>(height), static_cast<int>(width), static_cast<int>(channels)};
}

}  // namespace consilium::network
