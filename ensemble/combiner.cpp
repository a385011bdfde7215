#include "ensemble/combiner.h"

#include <algorithm>

#include "statistics/metrics.h"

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

statistics::Probabilities vote(const MemberRows& members, targets::Link link, int width) {
  const double count = members.size();
  statistics::Probabilities shares = weighted_sum(std::vector(members.size(), 1 / count), members);
  for (const statistics::Probabilities* member : members) {
    if (link == targets::Link::softmax) {
      for (size_t row = 0; row < shares.size() / width; ++row)
        shares[row * width + statistics::top_class(*member, row, width)] += 1;
    } else {
      for (size_t i = 0; i < shares.size(); ++i) shares[i] += (*member)[i] > 0.5 ? 1 : 0;
    }
  }
  for (double& share : shares) share /= count + 1;
  return shares;
}

statistics::Probabilities stack(const Combiner& combiner, const MemberRows& members, targets::Link link,
                                int width) {
  statistics::Probabilities logits(members.front()->size());
  for (size_t start = 0; start < logits.size(); start += width) {
    const double* weight = combiner.weights.data();
    for (int k = 0; k < width; ++k) {
      double logit = combiner.bias[k];
      for (const statistics::Probabilities* member : members)
        for (int j = 0; j < width; ++j) logit += *weight++ * (*member)[start + j];
      logits[start + k] = logit;
    }
    apply_link(link, std::span(logits).subspan(start, width));
  }
  return logits;
}

template <class Term>
statistics::Probabilities sum_by_finding(const Combiner& combiner, const MemberRows& members,
                                         const Term& term) {
  statistics::Probabilities sum;
  for (size_t m = 0; m < members.size(); ++m) {
    if (!combiner.uses(m)) continue;
    const std::vector<double>& weights = combiner.by_finding[m];
    sum.resize(members[m]->size());
    for (size_t start = 0; start < sum.size(); start += weights.size())
      for (size_t k = 0; k < weights.size(); ++k)
        sum[start + k] += weights[k] * term((*members[m])[start + k]);
  }
  return sum;
}

statistics::Probabilities stack_by_finding(const Combiner& combiner, const MemberRows& members) {
  statistics::Probabilities logits = sum_by_finding(combiner, members, stacked_logit);
  for (size_t i = 0; i < logits.size(); ++i) logits[i] += combiner.bias[i % combiner.bias.size()];
  apply_link(targets::Link::sigmoid, logits);
  return logits;
}

}  // namespace

bool Combiner::uses(size_t member) const { return mean_weight(member) != 0; }

double Combiner::mean_weight(size_t member) const {
  if (rule == Rule::weighted_by_finding) return statistics::mean_of(by_finding[member]);
  return rule == Rule::weighted ? weights[member] : statistics::undefined;
}

statistics::Probabilities combine(const Combiner& combiner, const MemberRows& members, targets::Link link,
                                  int width) {
  if (combiner.rule == Rule::vote) return vote(members, link, width);
  if (combiner.rule == Rule::stack) return stack(combiner, members, link, width);
  if (combiner.rule == Rule::stack_by_finding) return stack_by_finding(combiner, members);
  statistics::Probabilities sum = combiner.rule == Rule::weighted
                                      ? weighted_sum(combiner.weights, members)
                                      : sum_by_finding(combiner, members, std::identity());
  // Weights add up to 1 only to rounding.
  for (double& probability : sum) probability = std::min(probability, 1.0);
  return sum;
}

}  // namespace consilium::ensemble
