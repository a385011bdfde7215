#include "network/pt2/trace.h"

#include <utility>

namespace consilium::network::pt2 {

using Tensor = AtenCall::Tensor;

Unreadable Step::refusal(const std::string& does) const {
  return Unreadable("the operator " + exported + (module.empty() ? "" : " in '" + module + "'") + " " + does);
}

int Trace::add(Value value) {
  count_of(value.sizes);
  values.push_back(std::move(value));
  return static_cast<int>(values.size()) - 1;
}

int Trace::emit(const Step& cause, const std::string& name, std::vector<AtenCall::Named> arguments,
                Value result) {
  result.stored.clear();
  result.trains = false;
  const int made = add(std::move(result));
  steps.push_back({{.name = name, .named = std::move(arguments)}, {made}, cause.module, cause.exported});
  return made;
}

int Trace::reshape(const Step& cause, int x, const Sizes& sizes) {
  return emit(cause, "aten::reshape", {{"self", Tensor{x}}}, {values.at(x).holds, sizes});
}

int Trace::slice(const Step& cause, int x, int axis, int64_t length) {
  Value part{values.at(x).holds, values[x].sizes};
  if (std::exchange(part.sizes.at(axis), length) == length) return x;
  return emit(cause, "aten::slice.Tensor", {{"self", Tensor{x}}, {"dim", int64_t{axis}}, {"end", length}},
              part);
}

int Trace::cast(const Step& cause, int x, Holds holds) {
  if (values.at(x).holds == holds) return x;
  return emit(cause, "aten::to.dtype", {{"self", Tensor{x}}, {"dtype", static_cast<int64_t>(holds)}},
              {holds, values[x].sizes});
}

std::vector<int> Trace::makers() const {
  std::vector<int> makers(values.size(), -1);
  for (int step = 0; step < std::ssize(steps); ++step)
    for (const int result : steps[step].results) makers[result] = step;
  return makers;
}

}  // namespace consilium::network::pt2
