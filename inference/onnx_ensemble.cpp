#include "inference/onnx_ensemble.h"

#include <map>

#include "base/csv.h"
#include "inference/inputs.h"
#include "network/merged.h"
#include "network/onnx_layers.h"

namespace consilium::inference {
namespace {

using Values = std::vector<std::string>;
/// Probabilities by model and fold.
using Known = std::map<std::pair<std::string, int>, std::string>;

std::string linked(network::onnx::Writer& writer, targets::Link link, const std::string& logits) {
  return writer.node(link == targets::Link::softmax ? "Softmax" : "Sigmoid", {logits});
}

std::string weighted(network::onnx::Writer& writer, const ensemble::Combiner& combiner,
                     const Values& members) {
  Values terms;
  for (size_t m = 0; m < members.size(); ++m)
    if (combiner.uses(m))
      terms.push_back(writer.node("Mul", {members[m], writer.scalar(combiner.weights[m])}));
  return writer.node("Sum", terms);
}

std::string vote(network::onnx::Writer& writer, targets::Link link, const Values& members) {
  Values terms{writer.node("Mean", members)};
  for (const std::string& member : members)
    terms.push_back(writer.node(link == targets::Link::softmax ? "Hardmax" : "Round", {member}));
  return writer.node("Div", {writer.node("Sum", terms), writer.scalar(static_cast<double>(terms.size()))});
}

std::string stack(network::onnx::Writer& writer, targets::Link link, const ensemble::Combiner& combiner,
                  const Values& members) {
  const int64_t classes = std::ssize(combiner.bias);
  const Values arguments{writer.node("Concat", members, {{"axis", 1}}),
                         writer.floats({combiner.weights.begin(), combiner.weights.end()},
                                       {classes, std::ssize(members) * classes}),
                         writer.floats({combiner.bias.begin(), combiner.bias.end()}, {classes})};
  return linked(writer, link, writer.node("Gemm", arguments, {{"transB", 1}}));
}

std::string row_of(network::onnx::Writer& writer, const std::vector<double>& values) {
  return writer.floats({values.begin(), values.end()}, {std::ssize(values)});
}

std::string sum_by_finding(network::onnx::Writer& writer, const ensemble::Combiner& combiner,
                           const Values& members) {
  Values terms;
  for (size_t m = 0; m < members.size(); ++m)
    if (combiner.uses(m))
      terms.push_back(writer.node("Mul", {members[m], row_of(writer, combiner.by_finding[m])}));
  return writer.node("Sum", terms);
}

std::string stack_by_finding(network::onnx::Writer& writer, const ensemble::Combiner& combiner,
                             Values members) {
  const std::string margin = writer.scalar(ensemble::stack_margin), one = writer.scalar(1);
  for (std::string& member : members) {
    const std::string present = writer.node("Add", {member, margin});
    const std::string absent = writer.node("Add", {writer.node("Sub", {one, member}), margin});
    member = writer.node("Log", {writer.node("Div", {present, absent})});
  }
  const std::string sum = sum_by_finding(writer, combiner, members);
  return writer.node("Sigmoid", {writer.node("Add", {sum, row_of(writer, combiner.bias)})});
}

std::string probabilities(network::onnx::Writer& writer, const ensemble::Fitted& fitted,
                          const std::string& name, int fold, Known& known) {
  std::string& value = known[{name, fold}];
  if (!value.empty()) return value;
  const ensemble::FittedModel& model = fitted.model(name);
  const ensemble::Combiner& combiner = model.combiners.at(fold);
  Values members(model.members.size());
  for (size_t m = 0; m < members.size(); ++m)
    if (combiner.uses(m)) members[m] = probabilities(writer, fitted, model.members[m], fold, known);
  switch (combiner.rule) {
    case ensemble::Rule::weighted:
      value = weighted(writer, combiner, members);
      break;
    case ensemble::Rule::vote:
      value = vote(writer, fitted.link, members);
      break;
    case ensemble::Rule::stack:
      value = stack(writer, fitted.link, combiner, members);
      break;
    case ensemble::Rule::weighted_by_finding:
      value = sum_by_finding(writer, combiner, members);
      break;
    case ensemble::Rule::stack_by_finding:
      value = stack_by_finding(writer, combiner, members);
      break;
  }
  return value;
}

}  // namespace

void write_onnx(const Trained& trained, const fs::path& path, int64_t external_bytes) {
  network::Merged merged;
  for (const Part& part : trained.parts) merged.add(network::read_model(part.file));
  network::onnx::Writer writer;
  const Values logits = network::onnx::add_layers(writer, merged.graph(), merged.weights());
  Known known;
  for (size_t i = 0; i < logits.size(); ++i)
    known[{trained.parts[i].saved.name, trained.parts[i].fold}] =
        linked(writer, trained.fitted.link, writer.node("Flatten", {logits[i]}));
  Values folds;
  for (const int fold : trained.folds)
    folds.push_back(probabilities(writer, trained.fitted, trained.choice.model, fold, known));
  writer.output("probabilities", writer.node("Mean", folds), {std::ssize(trained.classes())});
  writer.metadata("classes", comma_list(trained.classes()));
  for (const run::InputColumn& column : inputs_of(trained))
    if (!column.categories.empty()) writer.metadata("inputs." + column.name, comma_list(column.categories));
  writer.save(path, external_bytes);
}

}  // namespace consilium::inference
