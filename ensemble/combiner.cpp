#include "ensemble/combiner.h"

#include <algorithm>

namespace consilium::ensemble {
namespace {

statistics::Probabilities weighted_sum(std::span<const double> weights, const MemberRows& members) {
  statistics::Probabilities sum;
  for (size_t m = 0; m < members.size(); ++m) {
    if (weights[m] == 0) continue;
    sum.resize(members[m]->size());
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += weights[m] * (*members[m])[i];
  }
  return sum;
}

statistics::Probabilities vote(const MemberRows& members, int classes) {
  const double count = members.size();
  statistics::Probabilities shares = weighted_sum(std::vector(members.size(), 1 / count), members);
  for (const statistics::Probabilities* member : members)
    for (size_t row = 0; row < shares.size() / classes; ++row)
      shares[row * classes + statistics::top_class(*member, row, classes)] += 1;
  for (double& share : shares) share /= count + 1;
  return shares;
}

statistics::Probabilities stack(const Combiner& combiner, const MemberRows& members, int classes) {
  statistics::Probabilities logits(members.front()->size());
  for (size_t start = 0; start < logits.size(); start += classes) {
    const double* weight = combiner.weights.data();
    for (int k = 0; k < classes; ++k) {
      double logit = combiner.bias[k];
      for (const statistics::Probabilities* member : members)
        for (int j = 0; j < classes; ++j) logit += *weight++ * (*member)[start + j];
      logits[start + k] = logit;
    }
    statistics::softmax(std::span(logits).subspan(start, classes));
  }
  return logits;
}

}  // namespace

statistics::Probabilities combine(const Combiner& combiner, const MemberRows& members, int classes) {
  if (combiner.rule == Rule::vote) return vote(members, classes);
  if (combiner.rule == Rule::stack) return stack(combiner, members, classes);
  statistics::Probabilities sum = weighted_sum(combiner.weights, members);
  // Weights add up to 1 only to rounding.
  for (double& probability : sum) probability = std::min(probability, 1.0);
  return sum;
}

}  // namespace consilium::ensemble
