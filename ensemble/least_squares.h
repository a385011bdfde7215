#pragma once

#include <cstddef>
#include <vector>

namespace consilium::ensemble {

/// The normal equations of a least-squares fit: the loss of x is x'Gx - 2 b'x, plus a constant.
struct NormalEquations {
  std::vector<std::vector<double>> gram;  ///< G
  std::vector<double> moments;            ///< b

  explicit NormalEquations(size_t count) : gram(count, std::vector<double>(count)), moments(count) {}
  void add(const NormalEquations& other, double scale);
  double loss(const std::vector<double>& x) const;
  /// Adds `penalty` times the squared distances of x's parts from their mean to the loss.
  void penalise_unequal(double penalty);
  /// The x with the least loss. G must be positive definite.
  std::vector<double> solve() const;
  /// The x with the least loss among those without negative parts. G must be positive definite.
  std::vector<double> solve_non_negative() const;
};

}  // namespace consilium::ensemble
