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

}  // namespace

statistics::Probabilities combine(const Combiner& combiner, const MemberRows& members, targets::Link link,
                                  int width) {
  if (combiner.rule == Rule::vote) return vote(members, link, width);
  if (combiner.rule == Rule::stack) return stack(combiner, members, link, width);
  statistics::Probabilities sum = weighted_sum(combiner.weights, members);
  // Weights add up to 1 only to rounding.
  for (double& probability : sum) probability = std::min(probability, 1.0);
  return sum;
}

}  // namespace consilium::ensemble
