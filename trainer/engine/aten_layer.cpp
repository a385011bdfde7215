#include "trainer/engine/aten_layer.h"

#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <utility>

#include "network/operators/operator.h"
#include "trainer/engine/aten_call.h"

namespace consilium::trainer {

/// Tensors are numbered as in AtenCall.
struct AtenLayer::Plan {
  struct Step {
    BoundCall call;
    int first_result, results;
    std::vector<int> last_uses;
  };

  network::Node node;
  at::ScalarType type, working_type;
  std::vector<Step> constant_steps, image_steps;
  std::vector<int> constants_read;  ///< By the image steps.
  int tensors = 0;

  at::Tensor working(const at::Tensor& x) const {
    return x.is_floating_point() && x.scalar_type() != working_type ? x.to(working_type) : x;
  }
};

namespace {

/// The inputs' shapes decide those of the parameters, never their number.
int operand_count(const network::Node& node) {
  const network::Shapes inputs(node.inputs.size(), node.shape);
  return static_cast<int>(inputs.size() + node.op->parameters(node, inputs).size());
}

}  // namespace

AtenLayer::AtenLayer(const network::Node& node, at::ScalarType type) {
  const network::AtenForm form = node.op->aten(node);
  Plan plan{node, type, form.in_float32 ? at::kFloat : type};
  std::vector<bool> of_images(operand_count(node));
  std::fill_n(of_images.begin(), node.inputs.size(), true);
  std::vector<int> last_reader;
  for (const network::AtenCall& call : form.calls) {
    Plan::Step step{BoundCall(call), static_cast<int>(of_images.size()),
                    std::max<int>(call.results.size(), 1)};
    const std::vector<int> read = call.tensors();
    const bool reads_images =
        step.call.counts_images() || std::ranges::any_of(read, [&](int x) { return of_images.at(x); });
    of_images.resize(of_images.size() + step.results, reads_images);
    last_reader.resize(of_images.size(), -1);
    for (size_t i = 0; reads_images && i < read.size(); ++i)
      last_reader.at(read[i]) = plan.image_steps.size();
    (reads_images ? plan.image_steps : plan.constant_steps).push_back(std::move(step));
  }
  for (int x = 0; x < std::ssize(last_reader); ++x) {
    if (last_reader[x] < 0) continue;
    plan.image_steps[last_reader[x]].last_uses.push_back(x);
    if (!of_images[x]) plan.constants_read.push_back(x);
  }
  plan.tensors = static_cast<int>(of_images.size());
  plan_ = std::make_shared<const Plan>(std::move(plan));
}

std::vector<at::Tensor> AtenLayer::prepare(const std::vector<at::Tensor>& parameters,
                                           at::Device place) const {
  std::vector<at::Tensor> tensors(plan_->tensors), prepared(plan_->tensors);
  for (size_t i = 0; i < parameters.size(); ++i) tensors.at(plan_->node.inputs.size() + i) = parameters[i];
  for (const Plan::Step& step : plan_->constant_steps) {
    const std::vector<at::Tensor> results = step.call(tensors, 0, place);
    for (int i = 0; i < step.results; ++i) tensors[step.first_result + i] = results.at(i);
  }
  for (const int x : plan_->constants_read) prepared[x] = plan_->working(tensors[x]);
  return prepared;
}

at::Tensor AtenLayer::operator()(const std::vector<at::Tensor>& inputs,
                                 std::vector<at::Tensor> prepared) const {
  const int64_t images = inputs.at(0).size(0);
  for (size_t i = 0; i < inputs.size(); ++i) prepared[i] = plan_->working(inputs[i]);
  for (const Plan::Step& step : plan_->image_steps) {
    const std::vector<at::Tensor> results = step.call(prepared, images, inputs[0].device());
    for (int i = 0; i < step.results; ++i) prepared[step.first_result + i] = plan_->working(results.at(i));
    for (const int x : step.last_uses) prepared[x].reset();
  }
  const network::Shape& shape = plan_->node.shape;
  const std::array<int64_t, 4> sizes{images, shape.height, shape.width, shape.channels};
  TORCH_CHECK(prepared.back().sizes() == at::IntArrayRef(sizes), "the operator '", plan_->node.op->name,
              "' gave ", prepared.back().sizes(), " in place of ", at::IntArrayRef(sizes));
  return prepared.back().to(plan_->type).contiguous();
}

at::Tensor AtenLayer::forward(const std::vector<Operand>& operands) {
  // New leaves in every pass, since autograd ties a leaf to the stream in which it was first used.
  leaves_.clear();
  for (const Operand& operand : operands)
    leaves_.push_back(operand.value.detach().requires_grad_(operand.needs_gradient));
  const auto parameters = leaves_.begin() + std::ssize(plan_->node.inputs);
  output_ = (*this)({leaves_.begin(), parameters}, prepare({parameters, leaves_.end()}, leaves_[0].device()));
  return output_.detach();
}

std::vector<at::Tensor> AtenLayer::backward(const at::Tensor& gradient) {
  const std::vector<at::Tensor> leaves = std::exchange(leaves_, {});
  const at::Tensor output = std::exchange(output_, {});
  std::vector<at::Tensor> wanted, terms(leaves.size());
  if (!output.requires_grad()) return terms;
  std::ranges::copy_if(leaves, std::back_inserter(wanted),
                       [](const at::Tensor& leaf) { return leaf.requires_grad(); });
  // Autograd would otherwise hand a GPU's work to a thread of its own.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  const std::vector<at::Tensor> found = torch::autograd::grad(
      {output}, wanted, {gradient}, /*retain_graph=*/false, /*create_graph=*/false, /*allow_unused=*/true);
  for (size_t i = 0, next = 0; i < leaves.size(); ++i) {
    if (leaves[i].requires_grad()) terms[i] = found[next++];
    if (terms[i].defined()) terms[i] = terms[i].contiguous();
  }
  return terms;
}

}  // namespace consilium::trainer
