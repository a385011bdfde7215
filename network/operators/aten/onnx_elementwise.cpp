#include <array>
#include <cctype>
#include <numbers>

#include "network/operators/aten/onnx_call.h"

namespace consilium::network {
namespace {

using Value = std::string;
using C = const OnnxCall&;

Value same_name(C c) {
  std::string name(c.call.base());
  name[0] = static_cast<char>(std::toupper(name[0]));
  return c(name, {c.first()});
}

Value times_alpha(C c, const char* key) {
  return c.call.has("alpha") ? c("Mul", {c[key], c["alpha"]}) : c[key];
}

Value clamped(C c, Value x, double least, double most) {
  return c("Clip", {std::move(x), c.number(least), c.number(most)});
}

Value clamp(C c) {
  const Value x = c.call.has("min") ? c("Max", {c["self"], c["min"]}) : c["self"];
  return c.call.has("max") ? c("Min", {x, c["max"]}) : x;
}

Value quotient(C c) { return c("Div", {c.as(Holds::Real, "self"), c.as(Holds::Real, "other")}); }

Value floored(C c) { return c.cast(c("Floor", {quotient(c)}), Holds::Real, c.result().holds); }

Value divide(C c) {
  const std::string rounding = c.call.text("rounding_mode", "");
  if (rounding == "floor") return floored(c);
  if (rounding.empty()) return quotient(c);
  return c.cast(c.cast(quotient(c), Holds::Real, Holds::Whole), Holds::Whole, c.result().holds);
}

Value on_both(C c, const char* op, Holds holds) { return c(op, {c.as(holds, "self"), c.as(holds, "other")}); }

Value logic(C c) {
  c.require(c.result().holds == Holds::Truth);
  if (c.call.base().ends_with("not")) return c("Not", {c.first()});
  return on_both(c, c.call.base().ends_with("and") ? "And" : "Or", Holds::Truth);
}

Value gelu(C c) {
  const Value x = c.first();
  Value curve;
  if (c.call.text("approximate", "none") == "tanh") {
    const Value cubic = c("Add", {x, c("Mul", {c("Pow", {x, c.number(3)}), c.number(0.044715)})});
    curve = c("Tanh", {c("Mul", {cubic, c.number(std::numbers::sqrt2 * std::numbers::inv_sqrtpi)})});
  } else {
    curve = c("Erf", {c("Div", {x, c.number(std::numbers::sqrt2)})});
  }
  return c("Mul", {c("Mul", {x, c("Add", {curve, c.number(1)})}), c.number(0.5)});
}

Value with_alpha(C c, const char* op, const char* key, double otherwise) {
  return c(op, {c.first()}, {{"alpha", static_cast<float>(c.call.number(key, otherwise))}});
}

Value elu(C c) {
  c.require(c.call.number("scale", 1) == 1 && c.call.number("input_scale", 1) == 1);
  return with_alpha(c, "Elu", "alpha", 1);
}

Value softplus(C c) {
  const Value beta = c.as(Holds::Real, "beta", 1);
  return c("Div", {c("Softplus", {c("Mul", {c.first(), beta})}), beta});
}

// clang-format off
constexpr auto forms = std::to_array<OnnxForm>({
    {"abs acos asin atan ceil cos cosh erf exp floor log neg reciprocal relu round selu sigmoid sign sin sinh "
     "sqrt tan tanh", same_name},
    {"detach to", [](C c) { return c.first(); }},
    {"ones_like", [](C c) { return c.expand(c.number(1)); }},
    {"add", [](C c) { return c("Add", {c["self"], times_alpha(c, "other")}); }},
    {"sub", [](C c) { return c("Sub", {c["self"], times_alpha(c, "other")}); }},
    {"rsub", [](C c) { return c("Sub", {c["other"], times_alpha(c, "self")}); }},
    {"mul", [](C c) { return c("Mul", {c["self"], c["other"]}); }},
    {"div", divide},
    {"floor_divide", floored},
    {"remainder", [](C c) { return c("Sub", {c["self"], c("Mul", {floored(c), c["other"]})}); }},
    {"fmod", [](C c) { return c("Mod", {c["self"], c["other"]}, {{"fmod", 1}}); }},
    {"addcmul", [](C c) {
       return c("Add", {c["self"], c("Mul", {c("Mul", {c["tensor1"], c["tensor2"]}), c.as(Holds::Real, "value", 1)})});
     }},
    {"lerp", [](C c) { return c("Add", {c["self"], c("Mul", {c["weight"], c("Sub", {c["end"], c["self"]})})}); }},
    {"pow", [](C c) { return c("Pow", {c["self"], c["exponent"]}); }},
    {"square", [](C c) { return c("Mul", {c.first(), c.first()}); }},
    {"rsqrt", [](C c) { return c("Reciprocal", {c("Sqrt", {c.first()})}); }},
    {"log1p", [](C c) { return c("Log", {c("Add", {c.first(), c.number(1)})}); }},
    {"log2", [](C c) { return c("Div", {c("Log", {c.first()}), c.number(std::numbers::ln2)}); }},
    {"maximum", [](C c) { return c("Max", {c["self"], c["other"]}); }},
    {"minimum", [](C c) { return c("Min", {c["self"], c["other"]}); }},
    {"clamp clamp_max clamp_min", clamp},
    {"eq", [](C c) { return on_both(c, "Equal", Holds::Real); }},
    {"ne", [](C c) { return c("Not", {on_both(c, "Equal", Holds::Real)}); }},
    {"lt", [](C c) { return on_both(c, "Less", Holds::Real); }},
    {"le", [](C c) { return on_both(c, "LessOrEqual", Holds::Real); }},
    {"gt", [](C c) { return on_both(c, "Greater", Holds::Real); }},
    {"ge", [](C c) { return on_both(c, "GreaterOrEqual", Holds::Real); }},
    {"bitwise_and bitwise_not bitwise_or logical_and logical_not logical_or", logic},
    {"where", [](C c) { return c("Where", {c.as(Holds::Truth, "condition"), c["self"], c["other"]}); }},
    {"masked_fill", [](C c) { return c("Where", {c.as(Holds::Truth, "mask"), c["value"], c["self"]}); }},
    {"relu6", [](C c) { return clamped(c, c.first(), 0, 6); }},
    {"hardtanh", [](C c) { return clamped(c, c.first(), c.call.number("min_val", -1), c.call.number("max_val", 1)); }},
    {"hardsigmoid", [](C c) { return c("HardSigmoid", {c.first()}, {{"alpha", 1 / 6.F}}); }},
    {"hardswish", [](C c) { return c("HardSwish", {c.first()}); }},
    {"leaky_relu", [](C c) { return with_alpha(c, "LeakyRelu", "negative_slope", 0.01); }},
    {"celu", [](C c) { return with_alpha(c, "Celu", "alpha", 1); }},
    {"elu", elu},
    {"gelu", gelu},
    {"silu", [](C c) { return c("Mul", {c.first(), c("Sigmoid", {c.first()})}); }},
    {"mish", [](C c) { return c("Mul", {c.first(), c("Tanh", {softplus(c)})}); }},
    {"softplus", softplus},
});
// clang-format on

}  // namespace

std::span<const OnnxForm> elementwise_forms() { return forms; }

}  // namespace consilium::network
