#include "trainer/engine/aten_call.h"

#include <ATen/ScalarOps.h>

namespace consilium::trainer {
namespace {

using network::AtenCall;
using Tensors = std::vector<AtenCall::Tensor>;

c10::OperatorHandle find(const std::string& name) {
  const size_t dot = name.find('.');
  const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
  return c10::Dispatcher::singleton().findSchemaOrThrow(name.substr(0, dot).c_str(), overload.c_str());
}

c10::TypePtr without_optional(const c10::TypePtr& type) {
  const auto optional = type->cast<c10::OptionalType>();
  return optional ? optional->getElementType() : type;
}

template <class Value>
constexpr bool is_late = std::is_same_v<Value, AtenCall::Tensor> || std::is_same_v<Value, Tensors> ||
                         std::is_same_v<Value, network::TensorType>;

/// Converts as Python's bindings do, such as a number where a tensor is asked for.
c10::IValue converted(c10::IValue value, const c10::Argument& wanted) {
  const c10::TypePtr type = without_optional(wanted.type());
  if (value.isScalar() && type->kind() == c10::TypeKind::TensorType)
    return at::native::wrapped_scalar_tensor(value.toScalar());
  if (value.isInt() && type->kind() == c10::TypeKind::FloatType) return static_cast<double>(value.toInt());
  if (value.isInt() && type->kind() == c10::TypeKind::BoolType) return value.toInt() != 0;
  if (value.isInt() && type->kind() == c10::TypeKind::ListType)
    return std::vector<int64_t>(wanted.N().value_or(1), value.toInt());
  return value;
}

}  // namespace

BoundCall::BoundCall(const AtenCall& call) : handle_(find(call.name)) {
  const c10::FunctionSchema& schema = handle_.schema();
  for (const AtenCall::Named& given : call.named)
    TORCH_CHECK(schema.argumentIndexWithName(given.name), call.name, " has no argument '", given.name, "'");
  if (call.tensors().empty()) device_place_ = schema.argumentIndexWithName("device");
  for (const c10::Argument& wanted : schema.arguments()) {
    const size_t place = stack_.size();
    const AtenCall::Argument& given =
        place < call.arguments.size() ? call.arguments[place] : call[wanted.name()];
    const auto value_of = [&]<class Value>(const Value& value) -> c10::IValue {
      if constexpr (std::is_same_v<Value, std::monostate>) {
        const bool optional = wanted.type()->kind() == c10::TypeKind::OptionalType;
        TORCH_CHECK(optional || wanted.default_value(), call.name, " lacks its argument '", wanted.name(),
                    "'");
        return wanted.default_value().value_or(c10::IValue());
      } else if constexpr (is_late<Value>) {
        late_.push_back({place, given, wanted.type()->isSubtypeOf(*c10::ListType::ofOptionalTensors())});
        counts_images_ |= std::is_same_v<Value, network::TensorType>;
        return {};
      } else {
        return converted(value, wanted);
      }
    };
    stack_.push_back(std::visit(value_of, given));
  }
}

std::vector<at::Tensor> BoundCall::operator()(const std::vector<at::Tensor>& tensors, int64_t images,
                                              at::Device place) const {
  std::vector<c10::IValue> stack = stack_;
  if (device_place_) stack[*device_place_] = place;
  for (const auto& [at, argument, has_gaps] : late_) {
    if (const auto* one = std::get_if<AtenCall::Tensor>(&argument)) {
      stack[at] = tensors.at(one->index);
    } else if (const auto* type = std::get_if<network::TensorType>(&argument)) {
      network::Sizes sizes = type->sizes;
      for (int64_t& length : sizes) length *= length < 0 ? -images : 1;
      stack[at] = sizes;
    } else {
      c10::impl::GenericList list(has_gaps ? c10::OptionalType::ofTensor()
                                           : c10::TypePtr(c10::TensorType::get()));
      for (const AtenCall::Tensor item : std::get<Tensors>(argument))
        list.push_back(item.index < 0 ? c10::IValue() : tensors.at(item.index));
      stack[at] = list;
    }
  }
  handle_.callBoxed(stack);
  if (stack.at(0).isTensorList()) return stack[0].toTensorVector();
  std::vector<at::Tensor> results;
  results.reserve(stack.size());
  for (c10::IValue& result : stack) results.push_back(std::move(result).toTensor());
  return results;
}

}  // namespace consilium::trainer
