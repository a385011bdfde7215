#include "ensemble/finding_weights.h"

#include <numeric>

#include "ensemble/shrinkage.h"

namespace consilium::ensemble {
namespace {

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void centre(std::vector<double>& values) {
  const double mean = std::reduce(values.begin(), values.end()) / values.size();
  for (double& value : values) value -= mean;
}

// Has no positives if there is nothing to learn from.
Evidence evidence_on(const Validation& validation, int finding, double positives) {
  const targets::Targets& truth = validation.truth;
  const size_t count = validation.members.size();
  Evidence evidence{NormalEquations(count)};
  if (positives == 0) return evidence;
  std::vector<double> labels;
  std::vector<std::vector<double>> members(count);
  for (size_t row = 0, rows = truth.size(); row < rows; ++row) {
    if (!truth.is_known(row, finding)) continue;
    labels.push_back(truth.value(row, finding));
    for (size_t m = 0; m < count; ++m)
      members[m].push_back((*validation.members[m])[row * truth.width() + finding]);
  }
  centre(labels);
  double squares = 0;
  for (std::vector<double>& member : members) {
    centre(member);
    squares += dot(member, member) / count;
  }
  if (squares < 1e-24) return evidence;
  const double scale = dot(labels, labels) * std::sqrt(squares / labels.size());
  for (size_t a = 0; a < count; ++a) {
    evidence.equations.moments[a] = dot(members[a], labels) / scale;
    for (size_t b = 0; b <= a; ++b)
      evidence.equations.gram[a][b] = evidence.equations.gram[b][a] = dot(members[a], members[b]) / squares;
  }
  evidence.positives = positives;
  return evidence;
}

// A weighted mean, with the positives that would make one finding's evidence as precise.
Evidence pooled(const std::vector<Evidence>& findings) {
  Evidence common{NormalEquations(findings.front().equations.moments.size())};
  double shares = 0, variance = 0;
  for (const Evidence& finding : findings) shares += own_share(finding.positives);
  for (const Evidence& finding : findings) {
    if (finding.positives == 0) continue;
    const double weight = own_share(finding.positives) / shares;
    common.equations.add(finding.equations, weight);
    variance += weight * weight / finding.positives;
  }
  if (variance > 0) common.positives = 1 / variance;
  return common;
}

}  // namespace

double Evidence::correlation(const std::vector<double>& weights) const {
  double variance = 1e-12;
  for (size_t m = 0; m < weights.size(); ++m) variance += weights[m] * dot(equations.gram[m], weights);
  return dot(equations.moments, weights) / std::sqrt(variance);
}

Combiner weigh_findings(const Validation& validation,
                        const std::function<std::vector<double>(const Evidence&)>& weigh) {
  if (validation.members.size() == 1) return fit_average(validation);
  const std::vector<double> positives = rarer_counts(validation.truth);
  std::vector<Evidence> findings;
  findings.reserve(positives.size());
  for (int k = 0; k < positives.size(); ++k) findings.push_back(evidence_on(validation, k, positives[k]));
  const Evidence all = pooled(findings);
  if (all.positives == 0) return fit_average(validation);
  std::vector<double> common = weigh(all);
  statistics::normalise(common);
  Combiner combiner{.rule = Rule::weighted_by_finding};
  combiner.by_finding.resize(common.size());
  for (const Evidence& finding : findings) {
    std::vector<double> own = finding.positives > 0 ? weigh(finding) : common;
    statistics::normalise(own);
    for (size_t m = 0; m < own.size(); ++m)
      combiner.by_finding[m].push_back(std::lerp(common[m], own[m], own_share(finding.positives)));
  }
  return combiner;
}

}  // namespace consilium::ensemble
