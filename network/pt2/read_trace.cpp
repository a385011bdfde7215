#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>

#include "network/operators/aten/pure.h"
#include "network/operators/words.h"
#include "network/pt2/expression.h"
#include "network/pt2/trace.h"

// The JSON is that of torch/_export/serde/schema.py. A union there is an object with one key.
namespace consilium::network::pt2 {
namespace {

using nlohmann::json;
using Tensor = AtenCall::Tensor;

constexpr int schema_version = 8;

const std::string& text_of(const json& text) { return text.get_ref<const std::string&>(); }

std::string kind_of(const json& one_of) {
  require_sound(one_of.size() == 1);
  return one_of.begin().key();
}

const json& graph_of(const json& program) {
  if (program.at("schema_version").at("major") != schema_version)
    throw Unreadable("its graph is not in the format of PyTorch 2.10");
  return program.at("graph_module").at("graph");
}

const json& specs_of(const json& program, const char* key) {
  return program.at("graph_module").at("signature").at(key);
}

/// The name of the one tensor that the network `does`.
std::string only_tensor(const json& specs, const char* kind, const char* does) {
  std::vector<std::string> names;
  for (const json& spec : specs)
    if (spec.contains(kind) && spec[kind].at("arg").contains("as_tensor"))
      names.push_back(spec[kind]["arg"]["as_tensor"].at("name"));
  if (names.size() != 1)
    throw Unreadable(std::format("it {0} {1} tensors; export a module that {0} one", does, names.size()));
  return names[0];
}

std::string image_name(const json& program) {
  return only_tensor(specs_of(program, "input_specs"), "user_input", "takes");
}

const json& image_sizes(const json& program) {
  const json& image = graph_of(program).at("tensor_values").at(image_name(program));
  if (image.at("sizes").size() != 4 || holds_of(image.at("dtype")) != Holds::Real)
    throw Unreadable("its input is not floating-point [images, 1 or 3, height, width]");
  return image["sizes"];
}

/// In the example of the export.
int64_t example_of(const json& size) {
  const auto length =
      (size.contains("as_int") ? size : size.at("as_expr").at("hint")).at("as_int").get<int64_t>();
  require_sound(length > 0 && length < 1 << 24);
  return length;
}

double value_of(const json& number, const Unknowns& unknowns) {
  if (number.contains("as_expr")) return evaluate(text_of(number["as_expr"].at("expr_str")), unknowns);
  return number.at(number.contains("as_float") ? "as_float" : "as_int");
}

/// Gives the symbol in `size`, if it has no value yet, the one that makes `size` equal `length`.
bool solve(const json& size, int64_t length, Unknowns& unknowns) {
  const auto fits = [&] { return value_of(size, unknowns) == static_cast<double>(length); };
  if (!std::isnan(value_of(size, unknowns))) return fits();
  const std::string& formula = text_of(size["as_expr"]["expr_str"]);
  const size_t begin = formula.find('\'') + 1;
  double& symbol = unknowns.symbols[formula.substr(begin, formula.find('\'', begin) - begin)];
  for (int tried = 0; tried < 1 << 13; ++tried) {
    symbol = tried == 0 ? static_cast<double>(length) : tried;
    if (fits()) return true;
  }
  return false;
}

/// The first of the export's conditions that the input's sizes break, or nothing.
std::string broken_condition(const json& program, const Unknowns& unknowns) {
  for (const auto& [symbol, value] : unknowns.symbols) {
    const json& ranges = program.at("range_constraints");
    if (!ranges.contains(symbol)) continue;
    const json &least = ranges[symbol].at("min_val"), &most = ranges[symbol].at("max_val");
    if ((least.is_number() && value < least.get<double>()) ||
        (most.is_number() && value > most.get<double>()))
      return "the range that dynamic_shapes gave";
  }
  if (!program.contains("guards_code")) return "";
  for (const json& guard : program["guards_code"])
    if (evaluate(text_of(guard), unknowns) == 0) return "its condition " + text_of(guard).substr(0, 200);
  return "";
}

Unknowns unknowns_for(const json& program, int height, int width) {
  const json& sizes = image_sizes(program);
  Unknowns unknowns{.input = {example_of(sizes.at(0)), example_of(sizes[1]), height, width}};
  if (unknowns.input[1] != 1 && unknowns.input[1] != 3)
    throw Unreadable(std::format("it takes {} channels, and not 1 or 3", unknowns.input[1]));
  bool solved = true;
  for (size_t axis = 0; axis < 4; ++axis) solved &= solve(sizes[axis], unknowns.input[axis], unknowns);
  const std::string broken = solved ? broken_condition(program, unknowns) : "";
  if (solved && broken.empty()) return unknowns;
  throw Unreadable(std::format(
      "it was exported for the size [{}, {}] and cannot take [{}, {}]{}; set `size`, or export it again",
      example_of(sizes[2]), example_of(sizes[3]), height, width, solved ? ", which breaks " + broken : ""));
}

/// From "torch.ops.aten.mul.Tensor" to "aten::mul.Tensor".
std::string operator_name(std::string target) {
  if (!target.starts_with("torch.ops.")) return target;
  target.erase(0, std::string_view("torch.ops.").size());
  if (target.ends_with(".default")) target.erase(target.rfind('.'));
  return target.replace(target.find('.'), 1, "::");
}

/// A stack is "key,path,class" for each module, parted by semicolons.
std::string module_of(const json& node, const std::string& otherwise) {
  std::string stack = node.at("metadata").value("nn_module_stack", "");
  stack.erase(0, stack.rfind(';') + 1);
  const size_t begin = stack.find(',') + 1, end = stack.rfind(',');
  return begin == 0 || end < begin || stack.starts_with("_empty") ? otherwise
                                                                  : stack.substr(begin, end - begin);
}

double real_of(const json& number) {
  return number.is_string() ? std::strtod(text_of(number).c_str(), nullptr) : number.get<double>();
}

class TraceReader {
 public:
  TraceReader(const Archive& archive, const json& program, int height, int width)
      : archive_(archive), program_(program), unknowns_(unknowns_for(program, height, width)) {
    // Only what depends on a varying batch differs between the two.
    other_batch_ = unknowns_;
    if (const json& batch = image_sizes(program)[0]; batch.contains("as_expr")) {
      for (auto& [symbol, value] : other_batch_.symbols)
        if (text_of(batch["as_expr"]["expr_str"]).find("'" + symbol + "'") != std::string::npos) ++value;
    }
  }

  Trace read() {
    Scope scope{graph_of(program_)};
    const Sizes& input = unknowns_.input;
    trace_.batch = input[0];
    trace_.channels = static_cast<int>(input[1]);
    trace_.image = trace_.add({.sizes = {input[0], 3, input[2], input[3]}});
    scope.values[image_name(program_)] = trace_.slice({}, trace_.image, 1, input[1]);
    add_stored(scope);
    add_steps(scope, 0);
    trace_.output =
        scope.values.at(only_tensor(specs_of(program_, "output_specs"), "user_output", "returns"));
    return std::move(trace_);
  }

 private:
  struct Scope {
    const json& graph;
    std::map<std::string, int> values;
  };

  void add_stored(Scope& scope) {
    std::map<std::string, std::vector<std::pair<Archive::Stored, int>>> by_member;
    std::vector<int> parameters;
    for (const json& spec : specs_of(program_, "input_specs")) {
      const std::string kind = kind_of(spec);
      if (!is_among(kind, "parameter buffer tensor_constant")) continue;
      const std::string& name = text_of(spec[kind].at(kind + "_name"));
      const Archive::Stored& stored = archive_.stored(name);
      // A module that stands in several places lists its tensors under each path.
      auto& others = by_member[stored.member];
      auto twin = std::ranges::find(others, stored, &std::pair<Archive::Stored, int>::first);
      if (twin == others.end()) {
        const int value =
            trace_.add({Holds::Real, stored.sizes, name, kind == "parameter" && stored.needs_gradient});
        if (kind == "parameter" && holds_of(stored.type) == Holds::Real) parameters.push_back(value);
        twin = others.emplace(twin, stored, trace_.cast({}, value, holds_of(stored.type)));
      }
      scope.values[spec[kind].at("arg").at("name")] = twin->second;
    }
    // Networks are often switched off as a whole for export, which says nothing of how they should train.
    if (std::ranges::any_of(parameters, [&](int value) { return trace_.values[value].trains; })) return;
    for (const int value : parameters) trace_.values[value].trains = true;
  }

  void add_steps(Scope& scope, int depth) {
    for (const json& node : scope.graph.at("nodes")) {
      const std::string name = operator_name(node.at("target"));
      module_ = module_of(node, module_);
      Step step{.call = {.name = name}, .module = module_, .exported = name};
      if (is_among(name, "higher_order::wrap_with_set_grad_enabled higher_order::wrap_with_autocast")) {
        add_block(scope, node, step, depth);
        continue;
      }
      // The file has a formula for every size, so the steps that compute and check them are not needed.
      const bool is_python = name.find("::") == std::string::npos && tensor_names(node.at("outputs")).empty();
      if (is_python || name.starts_with("aten::sym_") || name.starts_with("aten::_assert_")) continue;
      for (const json& input : node.at("inputs")) {
        const std::string& key = text_of(input.at("name"));
        if (!is_among(key, "device layout memory_format pin_memory non_blocking copy generator"))
          step.call.named.push_back({key, argument(scope, input.at("arg"), step)});
      }
      for (const std::string& result : tensor_names(node.at("outputs")))
        step.results.push_back(scope.values[result] = add_result(scope, result, step));
      if (step.results.empty() || step.call.named.empty()) throw step.refusal("is not supported");
      trace_.steps.push_back(std::move(step));
    }
  }

  /// The body of a `with torch.no_grad()` or `with torch.autocast()`.
  void add_block(Scope& outer, const json& node, const Step& step, int depth) {
    const json& inputs = node.at("inputs");
    const auto body =
        std::ranges::find_if(inputs, [](const json& input) { return input.at("arg").contains("as_graph"); });
    require_sound(body != inputs.end() && depth < 32);
    Scope inner{(*body)["arg"]["as_graph"].at("graph")};
    size_t place = body - inputs.begin();
    for (const json& input : inner.graph.at("inputs")) {
      const json& given = inputs.at(++place).at("arg");
      if (given.contains("as_tensor"))
        inner.values[input.at("as_tensor").at("name")] = outer.values.at(given["as_tensor"].at("name"));
    }
    const size_t first_new = trace_.values.size();
    add_steps(inner, depth + 1);
    const bool detaches =
        step.exported.ends_with("enabled") && !inputs[0].at("arg").at("as_bool").get<bool>();
    const std::vector<std::string> made = tensor_names(inner.graph.at("outputs")),
                                   names = tensor_names(node.at("outputs"));
    for (size_t i = 0; i < names.size(); ++i) {
      int value = inner.values.at(made.at(i));
      if (detaches && value >= first_new)
        value = trace_.emit(step, "aten::detach", {{"self", Tensor{value}}}, trace_.values[value]);
      outer.values[names[i]] = value;
    }
  }

  static std::vector<std::string> tensor_names(const json& outputs) {
    std::vector<std::string> names;
    for (const json& output : outputs) {
      if (output.contains("as_tensor")) names.push_back(output["as_tensor"].at("name"));
      if (!output.contains("as_tensors")) continue;
      for (const json& item : output["as_tensors"]) names.push_back(item.at("name"));
    }
    return names;
  }

  int add_result(const Scope& scope, const std::string& name, const Step& step) {
    const json& about = scope.graph.at("tensor_values").at(name);
    Value value;
    try {
      value.holds = holds_of(about.at("dtype"));
    } catch (const Unreadable&) {
      throw step.refusal("is not supported, nor are the numbers that it gives");
    }
    for (const json& size : about.at("sizes")) value.sizes.push_back(whole(value_of(size, unknowns_), step));
    if (std::ranges::any_of(value.sizes, [](int64_t length) { return length < 0; }))
      throw step.refusal("has no result for so small an image");
    require_sound(value.sizes.size() <= 16);
    return trace_.add(std::move(value));
  }

  static int64_t whole(double value, const Step& step) {
    if (!(std::abs(value) < 1e15))
      throw step.refusal("is not supported: its sizes depend on a tensor's values");
    return std::llround(value);
  }

  /// `kind` is "int" or "float".
  static double symbolic(const Scope& scope, const json& number, const std::string& kind,
                         const Unknowns& unknowns) {
    if (!number.contains("as_name")) return real_of(number.at("as_" + kind));
    return value_of(scope.graph.at("sym_" + kind + "_values").at(text_of(number["as_name"])), unknowns);
  }

  AtenCall::Argument symbolic_argument(const Scope& scope, const json& number, const std::string& kind,
                                       const Step& step) const {
    if (number.contains("as_int")) return number["as_int"].get<int64_t>();
    const double value = symbolic(scope, number, kind, unknowns_);
    const int64_t rounded = whole(value, step);
    if (value != symbolic(scope, number, kind, other_batch_) &&
        !is_among(step.call.base(), "slice narrow native_group_norm"))
      throw step.refusal(
          "computes with the number of images, so an image's result would depend on its batch");
    return kind == "int" ? AtenCall::Argument(rounded) : value;
  }

  AtenCall::Argument argument(const Scope& scope, const json& given, const Step& step) const {
    const std::string kind = kind_of(given);
    const json& value = given[kind];
    const auto tensor = [&](const json& item) {
      if (item.contains("as_none")) return Tensor{-1};
      return Tensor{scope.values.at((item.contains("as_tensor") ? item["as_tensor"] : item).at("name"))};
    };
    const auto each = [&](const auto& convert) {
      std::vector<decltype(convert(value))> items;
      for (const json& item : value) items.push_back(convert(item));
      return items;
    };
    if (kind == "as_none") return {};
    if (kind == "as_tensor") return tensor(value);
    if (kind == "as_tensors" || kind == "as_optional_tensors") return each(tensor);
    if (kind == "as_bool") return value.get<bool>();
    if (kind == "as_int" || kind == "as_scalar_type") return value.get<int64_t>();
    if (kind == "as_float") return real_of(value);
    if (kind == "as_string") return text_of(value);
    if (kind == "as_ints") return value.get<Sizes>();
    if (kind == "as_floats") return each(real_of);
    if (kind == "as_sym_int" || kind == "as_sym_float")
      return symbolic_argument(scope, value, kind.substr(7), step);
    if (kind == "as_sym_ints")
      return each([&](const json& item) { return whole(symbolic(scope, item, "int", unknowns_), step); });
    throw step.refusal("is not supported");
  }

  const Archive& archive_;
  const json& program_;
  Unknowns unknowns_, other_batch_;
  Trace trace_;
  std::string module_;
};

auto with_program(const Archive& archive, const auto& read) {
  try {
    return read(json::parse(archive.program()));
  } catch (const json::exception&) {
    throw Unreadable("its graph is damaged");
  }
}

}  // namespace

std::array<int, 2> fixed_size(const Archive& archive) {
  return with_program(archive, [](const json& program) {
    const auto fixed = [](const json& size) { return size.contains("as_int") ? example_of(size) : 0; };
    const json& sizes = image_sizes(program);
    return std::array{static_cast<int>(fixed(sizes.at(2))), static_cast<int>(fixed(sizes.at(3)))};
  });
}

Trace read_trace(const Archive& archive, int height, int width) {
  return with_program(
      archive, [&](const json& program) { return TraceReader(archive, program, height, width).read(); });
}

}  // namespace consilium::network::pt2
