#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace consilium::network {

/// The lengths of a tensor's axes. In a call, -k is the axis that has k entries for each image.
using Sizes = std::vector<int64_t>;

/// What a tensor holds. The numbers are ATen's.
enum class Holds { Whole = 4, Real = 6, Truth = 11 };

struct TensorType {
  Holds holds = Holds::Real;
  Sizes sizes;

  void words(const auto& visit) { visit(holds, sizes); }
};

/// One call through LibTorch's dispatcher.
struct AtenCall {
  /// Counts through the node's inputs, its parameters, and the results of the earlier calls. -1 is None.
  struct Tensor {
    int index;
    void words(const auto& visit) { visit(index); }
  };
  /// std::monostate is None, and a TensorType stands for its sizes. The order is part of a program's text.
  using Argument = std::variant<std::monostate, Tensor, bool, int64_t, double, std::string, Sizes,
                                std::vector<double>, std::vector<Tensor>, TensorType>;
  struct Named {
    std::string name;
    Argument value;
    void words(const auto& visit) { visit(name, value); }
  };

  std::string name;                 ///< With its overload if any, as in "aten::mul.Tensor".
  std::vector<Argument> arguments;  ///< In the schema's order. Those left off the end take its defaults.
  std::vector<Named> named;         ///< Further arguments, by the schema's names.
  std::vector<TensorType> results;  ///< If empty, the first result alone counts.

  void words(const auto& visit) { visit(name, named, results); }

  /// As in "mul".
  std::string_view base() const;
  /// Every tensor among the arguments, in order.
  std::vector<int> tensors() const;
  void renumber(const std::function<int(int)>& renumbered);

  // These read `named`. An argument that is absent or None gives `otherwise`, -1 or nothing.
  const Argument& operator[](std::string_view key) const;
  bool has(std::string_view key) const { return (*this)[key].index() != 0; }
  int tensor(std::string_view key) const;
  double number(std::string_view key, double otherwise) const;
  int64_t whole(std::string_view key, int64_t otherwise) const;
  std::string text(std::string_view key, const std::string& otherwise) const;
  /// A lone number is a list of one.
  Sizes list(std::string_view key) const;
  /// A setting for each of `count` axes, where one number stands for all.
  Sizes each(std::string_view key, size_t count, const Sizes& otherwise) const;
  void set(const std::string& key, Argument value);
};

/// An axis counted from the front. One that a tensor of that rank lacks is an InputError.
int axis_of(int64_t axis, size_t rank);
/// For one image, of a tensor that has an axis of images.
int64_t count_of(const Sizes& sizes);

}  // namespace consilium::network
