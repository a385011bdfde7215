#include "ensemble/least_squares.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace consilium::ensemble {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b, size_t count) {
  return std::transform_reduce(a.begin(), a.begin() + count, b.begin(), 0.0);
}

// Solves by Cholesky's method for the parts of x in `free`. The others are 0.
std::vector<double> solve_for(const NormalEquations& equations, const std::vector<size_t>& free) {
  const size_t count = free.size();
  std::vector lower(count, std::vector<double>(count));
  std::vector<double> partial(count), x(equations.moments.size());
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      const double rest = equations.gram[free[i]][free[j]] - dot(lower[i], lower[j], j);
      lower[i][j] = i == j ? std::sqrt(rest) : rest / lower[j][j];
    }
    partial[i] = (equations.moments[free[i]] - dot(lower[i], partial, i)) / lower[i][i];
  }
  for (size_t i = count; i-- > 0;) {
    x[free[i]] = partial[i] / lower[i][i];
    for (size_t j = 0; j < i; ++j) partial[j] -= lower[i][j] * x[free[i]];
  }
  return x;
}

}  // namespace

void NormalEquations::add(const NormalEquations& other, double scale) {
  for (size_t i = 0; i < moments.size(); ++i) {
    moments[i] += scale * other.moments[i];
    for (size_t j = 0; j < moments.size(); ++j) gram[i][j] += scale * other.gram[i][j];
  }
}

double NormalEquations::loss(const std::vector<double>& x) const {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += x[i] * (dot(gram[i], x, x.size()) - 2 * moments[i]);
  return sum;
}

void NormalEquations::penalise_unequal(double penalty) {
  for (size_t a = 0; a < gram.size(); ++a) {
    for (double& product : gram[a]) product -= penalty / gram.size();
    // The excess keeps the matrix positive definite even without rows.
    gram[a][a] += penalty + 1e-6;
  }
}

std::vector<double> NormalEquations::solve() const {
  std::vector<size_t> all(moments.size());
  std::iota(all.begin(), all.end(), 0);
  return solve_for(*this, all);
}

// Block pivoting: each round fixes the negative parts at 0 and frees those that would lower the loss. That
// settles in a few rounds but can cycle, so late rounds free nothing.
std::vector<double> NormalEquations::solve_non_negative() const {
  constexpr int freeing_rounds = 30;
  std::vector<size_t> free(moments.size());
  std::iota(free.begin(), free.end(), 0);
  for (int round = 0;; ++round) {
    std::vector<double> x = solve_for(*this, free);
    std::vector<size_t> next;
    for (size_t i = 0; i < x.size(); ++i)
      if (x[i] > 0 || (x[i] == 0 && round < freeing_rounds && dot(gram[i], x, x.size()) < moments[i]))
        next.push_back(i);
    if (next == free) return x;
    free = std::move(next);
  }
}

}  // namespace consilium::ensemble
