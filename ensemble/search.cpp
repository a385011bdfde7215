// The default method. tests/bench/ensembles.py compares it with the others on simulated splits.

#include <algorithm>
#include <numeric>

#include "ensemble/methods.h"

namespace consilium::ensemble {
namespace {

using Matrix = std::vector<std::vector<double>>;

// Mean recall over the classes that occur, less that of guessing.
double skill(const Validation& validation, const Probabilities& member) {
  std::vector<double> right(validation.classes), rows(validation.classes);
  for (size_t row = 0; row < validation.labels.size(); ++row) {
    ++rows[validation.labels[row]];
    right[validation.labels[row]] += top_class(member, row, validation.classes) == validation.labels[row];
  }
  double recalls = 0, present = 0;
  for (int k = 0; k < validation.classes; ++k) {
    if (rows[k] == 0) continue;
    recalls += right[k] / rows[k];
    ++present;
  }
  return recalls / present - 1.0 / validation.classes;
}

// Among many members that know nothing, some mixture always fits the validation rows by luck. So a member
// needs half the skill of the best to be weighed at all.
std::vector<size_t> shortlist(const Validation& validation) {
  std::vector<double> skills;
  skills.reserve(validation.members.size());
  for (const Probabilities* member : validation.members) skills.push_back(skill(validation, *member));
  const double best = std::ranges::max(skills);
  std::vector<size_t> kept;
  for (size_t m = 0; m < skills.size(); ++m)
    if (best <= 0 || skills[m] >= best / 2) kept.push_back(m);
  return kept;
}

// The products of the members' errors. For weights w that add up to 1, w'Gw is the summed Brier score.
Matrix error_products(const Validation& validation, const std::vector<size_t>& kept) {
  Matrix errors;
  for (const size_t m : kept) {
    auto& error = errors.emplace_back(*validation.members[m]);
    for (size_t row = 0; row < validation.labels.size(); ++row)
      error[row * validation.classes + validation.labels[row]] -= 1;
  }
  Matrix products(kept.size(), std::vector<double>(kept.size()));
  for (size_t a = 0; a < kept.size(); ++a)
    for (size_t b = 0; b <= a; ++b)
      products[a][b] = products[b][a] =
          std::transform_reduce(errors[a].begin(), errors[a].end(), errors[b].begin(), 0.0);
  return products;
}

// Minimises w'Gw over weights that add up to 1, by moving weight from the steepest member to the flattest.
std::vector<double> minimise_on_simplex(const Matrix& products) {
  const size_t count = products.size();
  std::vector<double> weights(count, 1.0 / count), slopes;
  for (const auto& row : products) slopes.push_back(std::reduce(row.begin(), row.end()) / count);
  for (size_t step = 0; step < 2000 * count; ++step) {
    const size_t to = std::ranges::min_element(slopes) - slopes.begin();
    size_t from = to;
    for (size_t m = 0; m < count; ++m)
      if (weights[m] > 0 && slopes[m] > slopes[from]) from = m;
    const double gap = slopes[from] - slopes[to];
    if (gap < 1e-8) break;
    const double curvature = products[from][from] + products[to][to] - 2 * products[from][to];
    const double moved = std::min(weights[from], gap / curvature);
    weights[from] -= moved;
    weights[to] += moved;
    for (size_t m = 0; m < count; ++m) slopes[m] += moved * (products[to][m] - products[from][m]);
  }
  return weights;
}

}  // namespace

Combiner fit_search(const Validation& validation) {
  // Against a sum over rows, a fixed penalty keeps weights near equal until there is evidence to part them.
  constexpr double penalty = 4;
  const std::vector<size_t> kept = shortlist(validation);
  Matrix products = error_products(validation, kept);
  for (size_t m = 0; m < kept.size(); ++m) products[m][m] += penalty;
  const std::vector<double> weights = minimise_on_simplex(products);
  Combiner combiner{Rule::weighted, std::vector<double>(validation.members.size())};
  for (size_t m = 0; m < kept.size(); ++m) combiner.weights[kept[m]] = weights[m];
  return combiner;
}

}  // namespace consilium::ensemble
