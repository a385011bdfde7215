// The default method: non-negative least squares of the labels on the members' probabilities, with a penalty
// on unequal weights that is chosen by cross-validation within the validation rows. The weights are scaled to
// add up to 1 only afterwards. Held to that sum during the fit, they would gather on a few members just to
// make the mean sharper, which costs accuracy.
//
// tests/bench/ensembles.py compares it with the others on simulated splits.

#include <algorithm>
#include <numeric>
#include <tuple>

#include "ensemble/finding_weights.h"

namespace consilium::ensemble {
namespace {

constexpr size_t inner_folds = 5;
// From all but equal weights to all but free ones.
constexpr double penalties[] = {4096, 256, 64, 16, 4};

// Mean recall over the classes that occur, less that of guessing.
double skill(const Validation& validation, const statistics::Probabilities& member) {
  const int classes = validation.truth.width();
  const std::vector<int> labels = validation.truth.class_indices();
  std::vector<double> right(classes), rows(classes);
  for (size_t row = 0; row < labels.size(); ++row) {
    ++rows[labels[row]];
    right[labels[row]] += statistics::top_class(member, row, classes) == labels[row];
  }
  double recalls = 0, present = 0;
  for (int k = 0; k < classes; ++k) {
    if (rows[k] == 0) continue;
    recalls += right[k] / rows[k];
    ++present;
  }
  return recalls / present - 1.0 / classes;
}

// Among many members that know nothing, some mixture always fits the validation rows by luck. So a member
// needs half the skill of the most skilled to be weighed at all, or else its accuracy: a class with a handful
// of rows can make a guesser look the most skilled.
std::vector<size_t> shortlist(const Validation& validation) {
  std::vector<double> skills, accuracies;
  for (const statistics::Probabilities* member : validation.members) {
    skills.push_back(skill(validation, *member));
    accuracies.push_back(statistics::accuracy_of(*member, validation.truth));
  }
  const size_t best = std::ranges::max_element(skills) - skills.begin();
  std::vector<size_t> kept;
  for (size_t m = 0; m < skills.size(); ++m)
    if (skills[best] <= 0 || skills[m] >= skills[best] / 2 || accuracies[m] >= accuracies[best])
      kept.push_back(m);
  return kept;
}

// Deals the rows out in order of class and difficulty, so that the parts are alike and the order of rows does
// not matter.
std::vector<std::vector<size_t>> deal_rows(const Validation& validation, const std::vector<size_t>& kept) {
  const std::vector<int> labels = validation.truth.class_indices();
  std::vector<std::tuple<int, double, size_t>> order;
  for (size_t row = 0; row < labels.size(); ++row) {
    double ease = 0;
    for (const size_t m : kept)
      ease += (*validation.members[m])[row * validation.truth.width() + labels[row]];
    order.emplace_back(labels[row], ease, row);
  }
  std::ranges::sort(order);
  std::vector<std::vector<size_t>> parts(inner_folds);
  for (size_t i = 0; i < order.size(); ++i) parts[i % inner_folds].push_back(std::get<2>(order[i]));
  return parts;
}

// Probabilities and labels are measured from the uniform guess.
NormalEquations equations_of(const Validation& validation, const std::vector<size_t>& kept,
                             const std::vector<size_t>& rows) {
  const int classes = validation.truth.width();
  NormalEquations equations(kept.size());
  std::vector<std::vector<double>> centred(kept.size());
  for (size_t a = 0; a < kept.size(); ++a) {
    for (const size_t row : rows) {
      for (int k = 0; k < classes; ++k) {
        centred[a].push_back((*validation.members[kept[a]])[row * classes + k] - 1.0 / classes);
        equations.moments[a] += centred[a].back() * (validation.truth.value(row, k) - 1.0 / classes);
      }
    }
    for (size_t b = 0; b <= a; ++b)
      equations.gram[a][b] = equations.gram[b][a] =
          std::transform_reduce(centred[a].begin(), centred[a].end(), centred[b].begin(), 0.0);
  }
  return equations;
}

// The members' squared distances from their mean, summed over members and rows.
double disagreement(const NormalEquations& equations) {
  double sum = 0;
  for (size_t m = 0; m < equations.gram.size(); ++m) {
    const auto& row = equations.gram[m];
    sum += row[m] - std::reduce(row.begin(), row.end()) / row.size();
  }
  return sum;
}

std::vector<double> penalised_weights(NormalEquations equations, double penalty) {
  equations.penalise_unequal(penalty);
  return equations.solve_non_negative();
}

std::vector<double> cross_validated_weights(const Validation& validation, const std::vector<size_t>& kept) {
  NormalEquations all(kept.size());
  std::vector<NormalEquations> parts;
  for (const auto& rows : deal_rows(validation, kept))
    all.add(parts.emplace_back(equations_of(validation, kept, rows)), 1);
  const double unit = std::max(disagreement(all), 0.0) / validation.truth.size();
  std::vector<double> losses(std::size(penalties));
  for (const NormalEquations& held_out : parts) {
    NormalEquations rest = all;
    rest.add(held_out, -1);
    for (size_t i = 0; i < losses.size(); ++i)
      losses[i] += held_out.loss(penalised_weights(rest, penalties[i] * unit));
  }
  return penalised_weights(all, penalties[std::ranges::min_element(losses) - losses.begin()] * unit);
}

// The same shortlist and fit for a finding. The penalty is that of a normal prior on the weights, since few
// positives could not choose one.
std::vector<double> searched_weights(const Evidence& evidence) {
  constexpr double penalty_for_each_member = 8;
  const NormalEquations& all = evidence.equations;
  std::vector<double> skills(all.moments.size()), weights(skills);
  for (size_t m = 0; m < skills.size(); ++m) skills[m] = all.moments[m] / std::sqrt(all.gram[m][m] + 1e-12);
  const double best = std::ranges::max(skills);
  std::vector<size_t> kept;
  for (size_t m = 0; m < skills.size(); ++m)
    if (best <= 0 || skills[m] >= best / 2) kept.push_back(m);
  NormalEquations equations(kept.size());
  for (size_t a = 0; a < kept.size(); ++a) {
    equations.moments[a] = all.moments[kept[a]];
    for (size_t b = 0; b < kept.size(); ++b) equations.gram[a][b] = all.gram[kept[a]][kept[b]];
  }
  const std::vector<double> found =
      penalised_weights(equations, penalty_for_each_member * kept.size() / evidence.positives);
  for (size_t a = 0; a < kept.size(); ++a) weights[kept[a]] = std::ranges::max(found) > 0 ? found[a] : 1;
  return weights;
}

}  // namespace

Combiner fit_findings_search(const Validation& validation) {
  return weigh_findings(validation, searched_weights);
}

Combiner fit_search(const Validation& validation) {
  const std::vector<size_t> kept = shortlist(validation);
  const std::vector<double> weights = cross_validated_weights(validation, kept);
  const bool any = std::ranges::max(weights) > 0;
  Combiner combiner{Rule::weighted, std::vector<double>(validation.members.size())};
  for (size_t m = 0; m < kept.size(); ++m) combiner.weights[kept[m]] = any ? weights[m] : 1;
  statistics::normalise(combiner.weights);
  return combiner;
}

}  // namespace consilium::ensemble
