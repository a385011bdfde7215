#include "network/merged.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/digest.h"
#include "base/random.h"
#include "network/builder.h"

namespace consilium::network {
namespace {

/// Two convolutions and a classifier. Each layer's weights are drawn from its own seed.
ModelFile model_of(const std::array<int, 3>& seeds, int side = 8, float mean = 0) {
  Builder builder;
  int x = builder.colour(builder.input({side, side, 1}), {mean, mean, mean}, {1, 1, 1});
  x = builder.relu("0", builder.convolution("0", x, 4, square(3)));
  x = builder.convolution("1", x, 4, square(3));
  ModelFile model;
  model.network.trunks = {{.graph = builder.finish({builder.average_pool("pool", x, builder.whole(x))})}};
  model.network.head = builder.finish({builder.linear("2", builder.input({1, 1, 4}), 3)});
  for (const auto& [name, shape] : parameters_of(join(model.network))) {
    size_t count = 1;
    for (const int64_t length : shape) count *= length;
    std::vector<float> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = Key(seeds.at(name[0] - '0')).with(name).with(i).uniform();
    model.weights.tensors[name] = own_array(Element::Float32, shape, std::string(bytes_of(values)));
  }
  return model;
}

Merged merged_of(const std::vector<ModelFile>& models) {
  Merged merged;
  for (const ModelFile& model : models) merged.add(model);
  return merged;
}

int64_t count(const Merged& merged, const Operator& op) {
  return std::ranges::count(merged.graph().nodes, &op, &Node::op);
}

/// The first weights of each layer on the way from an output back to the input.
std::vector<std::string_view> weights_behind(const Graph& graph, const Arrays& weights, int output) {
  std::vector<std::string_view> found;
  for (const Node* node = &graph.nodes[output]; !node->is(op::input); node = &graph.nodes[node->inputs[0]])
    for (const Parameter& parameter : parameters_of(graph, *node))
      found.push_back(weights.tensors.at(parameter.name).bytes);
  return found;
}

TEST(Merged, HoldsACommonFrozenPrefixOnce) {
  const Merged merged = merged_of({model_of({1, 1, 1}), model_of({1, 2, 2}), model_of({1, 2, 3})});
  EXPECT_EQ(count(merged, op::input), 1);
  EXPECT_EQ(count(merged, op::convolution), 3);
  EXPECT_EQ(count(merged, op::linear), 3);
  EXPECT_EQ(merged.weight_bytes(), 4 * (108 + 2 * 144 + 3 * 15));
}

TEST(Merged, KeepsEqualLayersApartOnDifferentInputs) {
  EXPECT_EQ(count(merged_of({model_of({1, 5, 5}), model_of({2, 5, 5})}), op::convolution), 4);
  EXPECT_EQ(count(merged_of({model_of({1, 1, 1}), model_of({1, 1, 1}, 9)}), op::convolution), 4);
  EXPECT_EQ(count(merged_of({model_of({1, 1, 1}), model_of({1, 1, 1}, 8, 0.5F)}), op::convolution), 4);
}

TEST(Merged, GivesEveryModelItsOwnWeights) {
  std::vector<ModelFile> models;
  for (int i = 0; i < 40; ++i) {
    const auto draw = [&](int layer) { return static_cast<int>(Key(i).with(layer).below(3)); };
    models.push_back(model_of({draw(0), draw(1), draw(2)}));
  }
  const Merged merged = merged_of(models);
  ASSERT_EQ(merged.graph().outputs.size(), models.size());
  for (size_t i = 0; i < models.size(); ++i) {
    const Graph alone = join(models[i].network);
    EXPECT_EQ(weights_behind(merged.graph(), merged.weights(), merged.graph().outputs[i]),
              weights_behind(alone, models[i].weights, alone.outputs[0]));
  }
}

}  // namespace
}  // namespace consilium::network
