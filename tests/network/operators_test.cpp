#include "network/builder.h"
#include "tests/base/refusal.h"

namespace consilium::network {
namespace {

Shape least_input(const Operator& row) {
  return {1, &row == &op::position_embedding ? 2 : 1, &row == &op::attention ? 3 : 1};
}

/// One node of `row` on as few inputs as it takes.
Graph lone_node(const Operator& row) {
  Builder net;
  const std::vector<int> inputs(row.least_inputs, net.input(least_input(row)));
  return net.finish({net.layer({&row, "layer", inputs})});
}

void change(const Fields::value_type& field) {
  std::visit([]<class Value>(Value* value) { *value = *value == Value{} ? Value{1} : Value{}; }, field);
}

class EveryOperator : public testing::TestWithParam<const Operator*> {
 protected:
  const Operator& row = *GetParam();
  Graph graph = lone_node(row);
};

TEST_P(EveryOperator, IsFoundByItsNameAndSurvivesItsText) {
  EXPECT_EQ(&find_operator(row.name), &row);
  const Graph parsed = parse_graph(describe(graph));
  EXPECT_TRUE(compute_the_same(parsed.nodes[1], graph.nodes[1]));
  EXPECT_EQ(describe(parsed), describe(graph));
}

TEST_P(EveryOperator, ShowsEachSettingInItsTextAndIsEqualByThoseOfInference) {
  for (const bool of_training : {false, true}) {
    const auto fields = of_training ? row.training_fields : row.fields;
    for (size_t i = 0; i < fields(graph.nodes[1]).size(); ++i) {
      Graph other = graph;
      change(fields(other.nodes[1])[i]);
      EXPECT_NE(describe(other), describe(graph)) << i;
      EXPECT_EQ(compute_the_same(other.nodes[1], graph.nodes[1]), of_training) << i;
    }
  }
}

TEST_P(EveryOperator, EqualsNoOtherOperator) {
  for (const Operator* other : operators())
    EXPECT_EQ(compute_the_same(lone_node(*other).nodes[1], graph.nodes[1]), other == &row) << other->name;
}

TEST_P(EveryOperator, RefusesAWrongNumberOfInputs) {
  graph.nodes[1].inputs.resize(row.least_inputs == 0 ? 1 : row.least_inputs - 1);
  EXPECT_THAT([&] { parse_graph(describe(graph)); }, is_refused("does not fit its inputs"));
}

INSTANTIATE_TEST_SUITE_P(Table, EveryOperator, testing::ValuesIn(operators().begin(), operators().end()),
                         [](const auto& test) { return std::string(test.param->name); });

TEST(Operators, AnUnknownOneIsRefusedByName) {
  EXPECT_THAT([] { parse_graph("1 1 \ninput 0  0 4 4 1 \nmin_pool 1 a 1 0 4 4 1 "); },
              is_refused("unknown operator 'min_pool'"));
}

// Model files hold this text, and fit keys digest it.
TEST(Operators, KeepTheTextOfFormatOne) {
  Builder net;
  int x = net.colour(net.input({9, 8, 1}), {0.5F, 0.25F, 0.125F}, {1, 2, 3}, true);
  x = net.relu("r",
               net.batch_norm("b", net.convolution("c", x, 6, {3, 1, 2, 1, 0, 2, 3}, {3, true}), 0.001F));
  x = net.concatenate("j", {x, net.add("a", x, x, 0.2F)});
  x = net.average_pool("v", net.max_pool("m", x, square(2)), square(3, 2, 1), false);
  EXPECT_EQ(describe(net.finish({net.linear("l", net.dropout("d", net.flatten("f", x), 0.5F), 2)})),
            "1 11 \n"
            "input 0  0 9 8 1 \n"
            "colour 0  1 0 9 8 3 1 0.5 1 0.25 2 0.125 3 \n"
            "convolution 1 c 1 1 5 6 6 3 1 2 1 0 2 3 3 1 \n"
            "batch_norm 1 b 1 2 5 6 6 0.001 0.1 \n"
            "relu 1 r 1 3 5 6 6 \n"
            "add 1 a 2 4 4 5 6 6 0.2 \n"
            "concatenate 1 j 2 4 5 5 6 12 \n"
            "max_pool 1 m 1 6 4 5 12 2 2 1 0 0 0 0 \n"
            "average_pool 1 v 1 7 2 3 12 3 3 2 1 1 1 1 0 \n"
            "flatten 1 f 1 8 1 1 72 \n"
            "dropout 1 d 1 9 1 1 72 0.5 \n"
            "linear 1 l 1 10 1 1 2 1 ");
}

}  // namespace
}  // namespace consilium::network
