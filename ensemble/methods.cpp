#include "ensemble/methods.h"

#include <algorithm>

#include "base/error.h"
#include "ensemble/shrinkage.h"
#include "statistics/ranking.h"

namespace consilium::ensemble {
namespace {

Combiner fit_vote(const Validation& /*validation*/) { return {Rule::vote}; }

Combiner fit_best(const Validation& validation) {
  Combiner combiner{Rule::weighted, std::vector<double>(validation.members.size())};
  combiner.weights[best_member(validation)] = 1;
  return combiner;
}

Combiner fit_findings_best(const Validation& validation) {
  if (validation.members.size() == 1) return fit_average(validation);
  const targets::Targets& truth = validation.truth;
  std::vector<std::vector<double>> areas(truth.width());
  for (int k = 0; k < truth.width(); ++k)
    for (const statistics::Probabilities* member : validation.members)
      areas[k].push_back(statistics::auroc_of(statistics::rank(*member, truth, k)));
  const std::vector<size_t> best = best_candidates(areas, rarer_counts(truth));
  Combiner combiner{.rule = Rule::weighted_by_finding};
  combiner.by_finding.assign(validation.members.size(), std::vector<double>(best.size()));
  for (size_t k = 0; k < best.size(); ++k) combiner.by_finding[best[k]][k] = 1;
  return combiner;
}

}  // namespace

const std::vector<Method>& methods() {
  static const std::vector<Method> table = {
      {"search",
       true,
       {fit_search,
        "a weighted mean of its members' probabilities, with weights fitted to validation images by "
        "non-negative least squares under a cross-validated penalty on unequal weights"},
       {fit_findings_search,
        "a weighted mean of its members' probabilities, with each finding's weights fitted to validation "
        "images by non-negative least squares under a penalty on unequal weights"}},
      {"average",
       false,
       {fit_average, "the mean of its members' probabilities"},
       {fit_average, "the mean of its members' probabilities"}},
      {"vote",
       false,
       {fit_vote, "a majority vote, in which a tie goes to the higher mean probability"},
       {fit_vote,
        "a vote on each finding by the members that put it above one half, with their mean probability as "
        "one more vote"}},
      {"best",
       true,
       {fit_best, "the member with the highest validation accuracy"},
       {fit_findings_best, "for each finding the member with the highest validation AU-ROC"}},
      {"random-search",
       true,
       {fit_random_search,
        "a weighted mean of its members' probabilities, with the random weights that gave the highest "
        "validation accuracy"},
       {fit_findings_random_search,
        "a weighted mean of its members' probabilities, with the random weights that correlated best with "
        "each finding on validation images"}},
      {"greedy",
       true,
       {fit_greedy,
        "the mean of members chosen greedily, with replacement, by their Brier score on validation images"},
       {fit_findings_greedy,
        "the mean of members chosen greedily, with replacement, by their correlation with each finding on "
        "validation images"}},
      {"stack",
       true,
       {fit_stack, "a logistic regression on its members' probabilities, fitted on validation images"},
       {fit_findings_stack,
        "a logistic regression for each finding on its members' logits, fitted on validation images"}},
  };
  return table;
}

const Method& method_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Method& method : methods()) {
    if (method.name == name) return method;
    names.push_back(method.name);
  }
  throw unknown_name("ensemble method", name, names);
}

size_t best_member(const Validation& validation) {
  if (validation.members.size() == 1) return 0;
  std::vector<std::pair<double, double>> merits;
  for (const statistics::Probabilities* member : validation.members) {
    if (validation.truth.link() == targets::Link::sigmoid) {
      merits.emplace_back(std::fmax(statistics::macro_auroc(*member, validation.truth), 0), 0);
      continue;
    }
    double likelihood = 0;
    for (size_t row = 0, rows = validation.truth.size(); row < rows; ++row)
      likelihood += statistics::log_likelihood(*member, validation.truth, row);
    merits.emplace_back(statistics::accuracy_of(*member, validation.truth), likelihood);
  }
  return std::ranges::max_element(merits) - merits.begin();
}

Combiner fit_average(const Validation& validation) {
  return {Rule::weighted, std::vector(validation.members.size(), 1.0 / validation.members.size())};
}

}  // namespace consilium::ensemble
