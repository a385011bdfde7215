#include <algorithm>
#include <array>
#include <numeric>

#include "network/operators/aten/onnx_call.h"

namespace consilium::network {
namespace {

using Value = std::string;
using C = const OnnxCall&;

Sizes axes_of(C c, const char* key) {
  Sizes axes = c.call.list(key);
  for (int64_t& axis : axes) axis = axis_of(axis, c.sizes().size());
  if (!axes.empty()) return axes;
  axes.resize(c.sizes().size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Value fitted(C c, const Value& x) { return c.reshape(x, c.result().sizes); }

Value reduced(C c, const char* op) {
  c.require(c.part == 0);
  // ONNX reduces no truth values.
  const Holds holds = c.result().holds == Holds::Truth ? Holds::Real : c.result().holds;
  const Value x = c(op, {c.cast(c.first(), c.result().holds, holds)}, {{"axes", axes_of(c, "dim")}});
  return fitted(c, c.cast(x, holds, c.result().holds));
}

Value spread(C c) {
  const Sizes axes = axes_of(c, "dim");
  const Value x = c.first(), mean = c.mean(x, axes);
  if (c.part == 1) return fitted(c, mean);
  const double count =
      static_cast<double>(count_of(c.sizes())) / static_cast<double>(count_of(c.result().sizes));
  const double correction = c.call.number("correction", c.call.number("unbiased", 1));
  const Value centred = c("Sub", {x, mean});
  const Value variance =
      c("Mul", {c.mean(c("Mul", {centred, centred}), axes), c.number(count / (count - correction))});
  return fitted(c, c.call.base().starts_with("std") ? c("Sqrt", {variance}) : variance);
}

Value norm(C c) {
  const double order = c.call.number("ord", 2);
  c.require(order == 1 || order == 2);
  return reduced(c, order == 1 ? "ReduceL1" : "ReduceL2");
}

Value permute(C c) { return c("Transpose", {c.first()}, {{"perm", axes_of(c, "dims")}}); }

Value slice(C c) {
  return c.slice(c.first(), c.axis(), c.call.whole("start", 0), c.call.whole("end", INT64_MAX),
                 c.call.whole("step", 1));
}

Value gathered(C c, const Value& x, int axis, const Sizes& places) {
  return c("Gather", {x, c.writer.ints(places)}, {{"axis", axis}});
}

Value split(C c) {
  int64_t begin = 0;
  for (size_t i = 0; i < c.part; ++i) begin += c.call.results[i].sizes.at(c.axis());
  return c.slice(c.first(), c.axis(), begin, begin + c.result().sizes.at(c.axis()));
}

Value concatenate(C c) {
  OnnxValues parts;
  for (const int part : c.call.tensors())
    parts.push_back(c.cast(c.values.at(part), c.types.at(part).holds, c.result().holds));
  return c("Concat", parts, {{"axis", static_cast<int>(c.call.whole("dim", 0))}});
}

Value slice_scatter(C c) {
  c.require(c.call.whole("step", 1) == 1);
  const int axis = c.axis();
  const int64_t start = c.call.whole("start", 0), end = c.call.whole("end", INT64_MAX);
  return c("Concat", {c.slice(c["self"], axis, 0, start), c["src"], c.slice(c["self"], axis, end, INT64_MAX)},
           {{"axis", axis}});
}

Value roll(C c) {
  c.require(!c.call.list("dims").empty());
  Value x = c.first();
  const Sizes axes = axes_of(c, "dims"), shifts = c.call.list("shifts");
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = static_cast<int>(axes[i]);
    const int64_t cut = -(shifts.at(i) % std::max<int64_t>(c.sizes()[axis], 1));
    x = c("Concat", {c.slice(x, axis, cut, INT64_MAX), c.slice(x, axis, 0, cut)}, {{"axis", axis}});
  }
  return x;
}

Value flip(C c) {
  Value x = c.first();
  for (const int64_t axis : c.call.list("dims")) x = c.slice(x, static_cast<int>(axis), -1, INT64_MIN, -1);
  return x;
}

Value repeat(C c) {
  const Sizes repeats = c.call.list("repeats");
  Sizes sizes = c.sizes();
  c.require(repeats.size() >= sizes.size());
  sizes.insert(sizes.begin(), repeats.size() - sizes.size(), 1);
  return c("Tile", {c.reshape(c.first(), sizes), c.writer.ints(repeats)});
}

Value repeat_interleave(C c) {
  c.require(c.call.has("dim") && c.call.tensor("repeats") < 0);
  Sizes places(c.result().sizes.at(c.axis()));
  for (size_t i = 0; i < places.size(); ++i) places[i] = i / std::max<int64_t>(c.call.whole("repeats", 1), 1);
  return gathered(c, c.first(), c.axis(), places);
}

Value unfold(C c) {
  const size_t rank = c.sizes().size();
  const int axis = axis_of(c.call.whole("dimension", 0), rank);
  const int64_t windows = c.result().sizes.at(axis), size = c.result().sizes.back();
  Sizes places(windows * size), order(rank + 1);
  for (size_t i = 0; i < places.size(); ++i) places[i] = i / size * c.call.whole("step", 1) + i % size;
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + axis + 1, order.begin() + axis + 2, order.end());
  const Value x =
      c("Gather", {c.first(), c.reshape(c.writer.ints(places), {windows, size})}, {{"axis", axis}});
  return c("Transpose", {x}, {{"perm", order}});
}

Value index(C c) {
  const auto* indices = std::get_if<std::vector<AtenCall::Tensor>>(&c.call["indices"]);
  c.require(indices && c.call.tensors().size() == 2);
  const auto given = std::ranges::max_element(*indices, {}, &AtenCall::Tensor::index);
  return c("Gather", {c.first(), c.values.at(given->index)},
           {{"axis", static_cast<int>(given - indices->begin())}});
}

Value indexed(C c, const char* op) {
  return c(op, {c.first(), c.as(Holds::Whole, "index")}, {{"axis", c.axis()}});
}

Value ramp(C c, double step) {
  std::vector<float> values(count_of(c.result().sizes));
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<float>(c.call.number("start", 0) + step * i);
  return c.cast(c.writer.floats(values, c.result().sizes), Holds::Real, c.result().holds);
}

Value linspace(C c) {
  return ramp(c, (c.call.number("end", 0) - c.call.number("start", 0)) /
                     std::max(c.call.number("steps", 1) - 1, 1.0));
}

Value glu(C c) {
  const int axis = c.axis(-1);
  const int64_t half = c.result().sizes.at(axis);
  return c("Mul",
           {c.slice(c.first(), axis, 0, half), c("Sigmoid", {c.slice(c.first(), axis, half, 2 * half)})});
}

// clang-format off
constexpr auto forms = std::to_array<OnnxForm>({
    {"reshape", [](C c) { return fitted(c, c.first()); }},
    {"permute", permute},
    {"expand", [](C c) { return c.expand(c.first()); }},
    {"repeat", repeat},
    {"repeat_interleave", repeat_interleave},
    {"slice", slice},
    {"select", [](C c) { return fitted(c, gathered(c, c.first(), c.axis(), c.call.list("index"))); }},
    {"unbind", [](C c) { return fitted(c, gathered(c, c.first(), c.axis(), {static_cast<int64_t>(c.part)})); }},
    {"split_with_sizes", split},
    {"cat", concatenate},
    {"slice_scatter", slice_scatter},
    {"roll", roll},
    {"flip", flip},
    {"unfold", unfold},
    {"index", index},
    {"index_select", [](C c) { return indexed(c, "Gather"); }},
    {"gather", [](C c) { return indexed(c, "GatherElements"); }},
    {"embedding", [](C c) { return c("Gather", {c["weight"], c.as(Holds::Whole, "indices")}); }},
    {"glu", glu},
    {"softmax", [](C c) { return c("Softmax", {c.first()}, {{"axis", c.axis()}}); }},
    {"log_softmax", [](C c) { return c("LogSoftmax", {c.first()}, {{"axis", c.axis()}}); }},
    {"cumsum", [](C c) { return c("CumSum", {c.first(), c.as(Holds::Whole, "dim")}); }},
    {"sum", [](C c) { return fitted(c, c("ReduceSum", {c.first(), c.writer.ints(axes_of(c, "dim"))})); }},
    {"mean", [](C c) { return reduced(c, "ReduceMean"); }},
    {"amax any max", [](C c) { return reduced(c, "ReduceMax"); }},
    {"all amin min", [](C c) { return reduced(c, "ReduceMin"); }},
    {"logsumexp", [](C c) { return reduced(c, "ReduceLogSumExp"); }},
    {"std std_mean var var_mean", spread},
    {"linalg_vector_norm", norm},
    {"full", [](C c) { return c.expand(c["fill_value"]); }},
    {"arange", [](C c) { return ramp(c, c.call.number("step", 1)); }},
    {"linspace", linspace},
    {"outer", [](C c) { return c("Mul", {c.reshape(c["self"], {-1, 1}), c["vec2"]}); }},
});
// clang-format on

}  // namespace

std::span<const OnnxForm> axis_forms() { return forms; }

}  // namespace consilium::network
