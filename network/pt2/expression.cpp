#include "network/pt2/expression.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <numeric>

#include "network/operators/aten/pure.h"

namespace consilium::network::pt2 {
namespace {

struct Function {
  std::string_view names;
  double (*of)(double, double);
};

// clang-format off
constexpr auto of_one = std::to_array<Function>({
    {"Integer Float Symbol Identity ToFloat torch.sym_float", [](double x, double) { return x; }},
    {"TruncToInt TruncToFloat math.trunc", [](double x, double) { return std::trunc(x); }},
    {"FloorToInt floor math.floor", [](double x, double) { return std::floor(x); }},
    {"CeilToInt ceiling math.ceil", [](double x, double) { return std::ceil(x); }},
    {"RoundToInt round", [](double x, double) { return std::nearbyint(x); }},
    {"OpaqueUnaryFn_sqrt math.sqrt torch._sym_sqrt", [](double x, double) { return std::sqrt(x); }},
    {"Abs abs", [](double x, double) { return std::abs(x); }},
});

constexpr auto of_several = std::to_array<Function>({
    {"+ Add", [](double x, double y) { return x + y; }},
    {"-", [](double x, double y) { return x - y; }},
    {"* Mul", [](double x, double y) { return x * y; }},
    {"/ Rational IntTrueDiv FloatTrueDiv", [](double x, double y) { return x / y; }},
    {"// FloorDiv CleanDiv", [](double x, double y) { return std::floor(x / y); }},
    {"CeilDiv", [](double x, double y) { return std::ceil(x / y); }},
    {"% Mod PythonMod", [](double x, double y) { return x - y * std::floor(x / y); }},
    {"** Pow PowByNatural FloatPow", [](double x, double y) { return std::pow(x, y); }},
    {"Max max torch.sym_max or |", [](double x, double y) { return std::max(x, y); }},
    {"Min min torch.sym_min and &", [](double x, double y) { return std::min(x, y); }},
    {"==", [](double x, double y) -> double { return x == y; }},
    {"!=", [](double x, double y) -> double { return x != y; }},
    {"<=", [](double x, double y) -> double { return x <= y; }},
    {">=", [](double x, double y) -> double { return x >= y; }},
    {"<", [](double x, double y) -> double { return x < y; }},
    {">", [](double x, double y) -> double { return x > y; }},
});
// clang-format on

double call(std::string_view name, const std::vector<double>& arguments) {
  if (arguments.empty() || std::ranges::any_of(arguments, [](double x) { return std::isnan(x); })) return NAN;
  for (const Function& function : of_one)
    if (is_among(name, function.names)) return function.of(arguments[0], 0);
  for (const Function& function : of_several)
    if (is_among(name, function.names))
      return std::accumulate(arguments.begin() + 1, arguments.end(), arguments[0], function.of);
  return NAN;
}

/// From the loosest to the tightest. Of two with the same start, the longer stands first.
constexpr std::array<std::array<std::string_view, 6>, 6> operators{{{"or", "|"},
                                                                    {"and", "&"},
                                                                    {"==", "!=", "<=", ">=", "<", ">"},
                                                                    {"+", "-"},
                                                                    {"*", "//", "/", "%"},
                                                                    {"**"}}};

class Parser {
 public:
  Parser(std::string_view formula, const Unknowns& unknowns) : rest_(formula), unknowns_(unknowns) {}

  double whole() {
    const double value = binary(0);
    return rest_.empty() ? value : NAN;
  }

 private:
  bool take(std::string_view text) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (text.empty() || !rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_until(std::string_view ends) {
    const std::string_view taken = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  double binary(size_t level) {
    if (level == operators.size()) {
      constexpr int deepest = 200;
      const double value = ++depth_ > deepest ? NAN : atom();
      --depth_;
      return value;
    }
    double value = binary(level + 1);
    for (;;) {
      const auto* sign =
          std::ranges::find_if(operators[level], [&](std::string_view text) { return take(text); });
      if (sign == operators[level].end()) return value;
      value = call(*sign, {value, binary(level + 1)});
    }
  }

  double atom() {
    if (take("-")) return -binary(operators.size() - 1);
    if (take("not ")) return 1 - binary(2);
    if (take("(")) {
      const double value = binary(0);
      return take(")") ? value : NAN;
    }
    if (take("L[")) return input_size();
    const bool quoted = take("'");
    const std::string_view word = take_until(quoted ? "'" : " ()[]+-*/%<>=!,&|");
    if (quoted) take("'");
    if (!quoted && take("(")) return call(word, arguments());
    if (const auto symbol = unknowns_.symbols.find(word); symbol != unknowns_.symbols.end())
      return symbol->second;
    double number = NAN;
    return std::from_chars(word.begin(), word.end(), number).ptr == word.end() ? number : NAN;
  }

  std::vector<double> arguments() {
    std::vector<double> values;
    do {
      const double value = binary(0);
      if (take("="))
        take_until(",)");
      else
        values.push_back(value);
    } while (take(","));
    if (!take(")")) values.clear();
    return values;
  }

  double input_size() {
    take_until(".");
    if (!take(".size()[")) return NAN;
    const double axis = binary(0);
    if (!take("]") || !(axis >= 0 && axis < static_cast<double>(unknowns_.input.size()))) return NAN;
    return static_cast<double>(unknowns_.input[static_cast<size_t>(axis)]);
  }

  std::string_view rest_;
  const Unknowns& unknowns_;
  int depth_ = 0;
};

}  // namespace

double evaluate(std::string_view formula, const Unknowns& unknowns) {
  return Parser(formula, unknowns).whole();
}

}  // namespace consilium::network::pt2
