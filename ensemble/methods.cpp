#include "ensemble/methods.h"

#include <algorithm>

#include "base/error.h"

namespace consilium::ensemble {
namespace {

Combiner fit_vote(const Validation& /*validation*/) { return {Rule::vote}; }

Combiner fit_best(const Validation& validation) {
  Combiner combiner{Rule::weighted, std::vector<double>(validation.members.size())};
  combiner.weights[best_member(validation)] = 1;
  return combiner;
}

}  // namespace

const std::vector<Method>& methods() {
  static const std::vector<Method> table = {
      {"search", fit_search, true,
       "a weighted mean of its members' probabilities, with weights fitted to validation images by "
       "non-negative least squares under a cross-validated penalty on unequal weights"},
      {"average", fit_average, false, "the mean of its members' probabilities"},
      {"vote", fit_vote, false, "a majority vote, in which a tie goes to the higher mean probability"},
      {"best", fit_best, true, "the member with the highest validation accuracy"},
      {"random-search", fit_random_search, true,
       "a weighted mean of its members' probabilities, with the random weights that gave the highest "
       "validation accuracy"},
      {"greedy", fit_greedy, true,
       "the mean of members chosen greedily, with replacement, by their Brier score on validation images"},
      {"stack", fit_stack, true,
       "a logistic regression on its members' probabilities, fitted on validation images"},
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
  std::vector<std::pair<double, double>> merits;
  for (const statistics::Probabilities* member : validation.members) {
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
