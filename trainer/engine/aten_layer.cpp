#include "trainer/engine/aten_layer.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>
#include <utility>

#include "network/operators/operator.h"

namespace consilium::trainer {
namespace {

using network::AtenCall;

/// An empty tensor keeps the place of each one that a call will be given.
struct ToValue {
  c10::IValue operator()(std::monostate) const { return {}; }
  c10::IValue operator()(AtenCall::Tensor) const { return at::empty({0}); }
  c10::IValue operator()(const auto& value) const { return value; }
};

class BoundCall {
 public:
  explicit BoundCall(const AtenCall& call) : handle_(find(call.name)) {
    for (const AtenCall::Argument& argument : call.arguments) {
      if (const auto* tensor = std::get_if<AtenCall::Tensor>(&argument))
        places_.emplace_back(arguments_.size(), tensor->index);
      arguments_.push_back(std::visit(ToValue(), argument));
    }
    handle_.schema().checkAndNormalizeInputs(arguments_);
  }

  at::Tensor operator()(const std::vector<at::Tensor>& tensors) const {
    std::vector<c10::IValue> stack = arguments_;
    for (const auto& [place, index] : places_) stack[place] = tensors.at(index);
    handle_.callBoxed(stack);
    return stack.at(0).toTensor();
  }

 private:
  static c10::OperatorHandle find(const std::string& name) {
    const size_t dot = name.find('.');
    const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
    return c10::Dispatcher::singleton().findSchemaOrThrow(name.substr(0, dot).c_str(), overload.c_str());
  }

  c10::OperatorHandle handle_;
  std::vector<c10::IValue> arguments_;
  std::vector<std::pair<size_t, int>> places_;  ///< In `arguments_`, and among the tensors.
};

}  // namespace

AtenLayer::AtenLayer(const network::Node& node, at::ScalarType type) : node_(node), type_(type) {
  const network::AtenForm form = node.op->aten(node);
  working_type_ = form.in_float32 ? at::kFloat : type;
  for (const AtenCall& call : form.calls) calls_.emplace_back(BoundCall(call));
}

at::Tensor AtenLayer::operator()(std::vector<at::Tensor> operands) const {
  for (at::Tensor& operand : operands) operand = operand.to(working_type_);
  for (const auto& call : calls_) operands.push_back(call(operands));
  const network::Shape& shape = node_.shape;
  const std::array<int64_t, 4> sizes{operands[0].size(0), shape.height, shape.width, shape.channels};
  TORCH_CHECK(operands.back().sizes() == at::IntArrayRef(sizes), "the operator '", node_.op->name, "' gave ",
              operands.back().sizes(), " in place of ", at::IntArrayRef(sizes));
  return operands.back().to(type_).contiguous();
}

at::Tensor AtenLayer::forward(const std::vector<Operand>& operands) {
  // New leaves in every pass, since autograd ties a leaf to the stream in which it was first used.
  leaves_.clear();
  for (const Operand& operand : operands)
    leaves_.push_back(operand.value.detach().requires_grad_(operand.needs_gradient));
  output_ = (*this)(leaves_);
  return output_.detach();
}

std::vector<at::Tensor> AtenLayer::backward(const at::Tensor& gradient) {
  const std::vector<at::Tensor> leaves = std::exchange(leaves_, {});
  std::vector<at::Tensor> wanted, terms(leaves.size());
  std::ranges::copy_if(leaves, std::back_inserter(wanted),
                       [](const at::Tensor& leaf) { return leaf.requires_grad(); });
  // Autograd would otherwise hand a GPU's work to a thread of its own.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
  const std::vector<at::Tensor> found =
      torch::autograd::grad({std::exchange(output_, {})}, wanted, {gradient});
  for (size_t i = 0, next = 0; i < leaves.size(); ++i)
    if (leaves[i].requires_grad()) terms[i] = found[next++].contiguous();
  return terms;
}

}  // namespace consilium::trainer
