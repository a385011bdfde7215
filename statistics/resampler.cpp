#include "statistics/resampler.h"

#include <algorithm>

namespace consilium::statistics {
namespace {

using Term = Resampler::Term;
using Staircase = Resampler::Staircase;
using Finding = Resampler::Finding;

// The sums below are written once for a Pack of several resamples and for the Exact one of the data itself.
using Lanes = std::array<float, lanes>;
using Exact = std::array<double, 1>;

template <class Pack>
struct Sums {
  std::vector<Pack> hits, misses, false_alarms, inversions, precisions;
  Pack log_loss{}, brier{}, ece{};
  std::vector<Pack> negatives;  // Only of findings.
};

template <class Pack>
struct Climbed {
  Pack positives, negatives, inversions, precisions;
};

template <class Pack, class Weight>
Pack sum_over(std::span<const int> patients, const Weight& weight) {
  Pack sum{};
  for (const int patient : patients) {
    const auto& drawn = weight(patient);
    for (size_t l = 0; l < sum.size(); ++l) sum[l] += drawn[l];
  }
  return sum;
}

template <class Pack, class Weight>
Climbed<Pack> climb(const Staircase& staircase, const Weight& weight) {
  using Number = typename Pack::value_type;
  const int* patient = staircase.patients.data();
  const auto take = [&](int count) {
    patient += count;
    return sum_over<Pack>({patient - count, patient}, weight);
  };
  Pack hits{}, alarms{}, inverted{}, precise{};
  for (const auto& step : staircase.steps) {
    const Pack above = take(step.negatives_above), tied = take(step.tied_negatives),
               found = take(step.positives);
    for (size_t l = 0; l < hits.size(); ++l) {
      hits[l] += found[l];
      alarms[l] += above[l] + tied[l];
      inverted[l] += found[l] * (alarms[l] - tied[l] / 2);
      // The smallest number keeps 0 / 0 out without a branch, and is lost in any real count.
      precise[l] += found[l] * hits[l] / (hits[l] + alarms[l] + std::numeric_limits<Number>::min());
    }
  }
  return {hits, alarms, inverted, precise};
}

template <class Pack, class Weight>
Sums<Pack> add_up(int classes, std::span<const Term> terms, std::span<const Staircase> staircases,
                  const Weight& weight) {
  using Number = typename Pack::value_type;
  Sums<Pack> sums{std::vector<Pack>(classes), std::vector<Pack>(classes), std::vector<Pack>(classes),
                  std::vector<Pack>(classes + 1), std::vector<Pack>(classes + 1)};
  std::array<Pack, calibration_bins> gaps{};
  Pack log_loss{}, brier{};
  for (const Term& term : terms) {
    const Pack drawn = sum_over<Pack>({&term.patient, 1}, weight);
    const Number loss = term.log_loss, square = term.brier, gap = term.overconfidence;
    const auto add_to = [&](Pack& sum) {
      for (size_t l = 0; l < drawn.size(); ++l) sum[l] += drawn[l];
    };
    add_to((term.label == term.prediction ? sums.hits : sums.misses)[term.label]);
    if (term.label != term.prediction) add_to(sums.false_alarms[term.prediction]);
    for (size_t l = 0; l < drawn.size(); ++l) {
      log_loss[l] += drawn[l] * loss;
      brier[l] += drawn[l] * square;
      gaps[term.bin][l] += drawn[l] * gap;
    }
  }
  sums.log_loss = log_loss;
  sums.brier = brier;
  for (const Pack& gap : gaps)
    for (size_t l = 0; l < gap.size(); ++l) sums.ece[l] += std::abs(gap[l]);
  for (size_t k = 0; k < staircases.size(); ++k) {
    const Climbed<Pack> climbed = climb<Pack>(staircases[k], weight);
    sums.inversions[k] = climbed.inversions;
    sums.precisions[k] = climbed.precisions;
  }
  return sums;
}

template <class Pack, class Weight>
Sums<Pack> add_up(std::span<const Finding> findings, const Weight& weight) {
  const std::vector<Pack> zeros(findings.size()), with_pooled(findings.size() + 1);
  Sums<Pack> sums{zeros, zeros, zeros, with_pooled, with_pooled, {}, {}, {}, zeros};
  for (size_t k = 0; k < findings.size(); ++k) {
    const Climbed<Pack> climbed = climb<Pack>(findings[k].staircase, weight);
    const Pack below = sum_over<Pack>(findings[k].below, weight);
    sums.hits[k] = sum_over<Pack>(findings[k].hits, weight);
    sums.false_alarms[k] = sum_over<Pack>(findings[k].false_alarms, weight);
    sums.inversions[k] = climbed.inversions;
    sums.precisions[k] = climbed.precisions;
    for (size_t l = 0; l < below.size(); ++l) {
      sums.misses[k][l] = climbed.positives[l] - sums.hits[k][l];
      sums.negatives[k][l] = climbed.negatives[l] + below[l];
    }
  }
  return sums;
}

#if defined(__x86_64__) && !defined(__clang__)
__attribute__((target_clones("avx2", "default"), flatten))
#endif
Sums<Lanes> add_up_resamples(int classes, std::span<const Term> terms, std::span<const Staircase> staircases,
                             std::span<const Finding> findings, std::span<const Draws> patients) {
  const auto weight = [&](int patient) -> const Draws& { return patients[patient]; };
  return findings.empty() ? add_up<Lanes>(classes, terms, staircases, weight)
                          : add_up<Lanes>(findings, weight);
}

Exact once(int /*patient*/) { return {1}; }

template <class Pack>
void copy_lane(const Sums<Pack>& sums, size_t lane, std::span<const Finding> findings, Tally& tally) {
  const auto copy = [&](const std::vector<Pack>& packs, std::vector<double>& values) {
    values.resize(packs.size());
    for (size_t i = 0; i < packs.size(); ++i) values[i] = packs[i][lane];
  };
  tally.classes = sums.inversions.size() - 1;
  copy(sums.hits, tally.hits);
  copy(sums.misses, tally.support);
  copy(sums.false_alarms, tally.predicted);
  for (int k = 0; k < tally.classes; ++k) {
    tally.support[k] += tally.hits[k];
    tally.predicted[k] += tally.hits[k];
  }
  copy(sums.inversions, tally.inversions);
  copy(sums.precisions, tally.precisions);
  tally.log_loss = sums.log_loss[lane];
  tally.brier = sums.brier[lane];
  tally.ece = sums.ece[lane];
  copy(sums.negatives, tally.known);
  tally.averaged.resize(findings.size());
  for (size_t k = 0; k < findings.size(); ++k) {
    tally.known[k] += tally.support[k];
    tally.averaged[k] = findings[k].averaged;
    if (!findings[k].has_threshold) tally.predicted[k] = undefined;
  }
}

Metrics exact_metrics(const Sums<Exact>& sums, std::span<const Finding> findings = {}) {
  Tally tally;
  copy_lane(sums, 0, findings, tally);
  Metrics metrics;
  summarise(tally, metrics);
  return metrics;
}

// Tiny terms would be denormal as floats, and those are slow.
double flushed(double term) { return std::abs(term) < 1e-30 ? 0 : term; }

std::vector<Term> terms_of(const ScoredRows& rows) {
  std::vector<Term> terms(rows.labels.size());
  for (size_t row = 0; row < terms.size(); ++row) {
    const double* p = &rows.probabilities[row * rows.classes];
    const int label = rows.labels[row], top = top_class(rows.probabilities, row, rows.classes);
    double squares = 0;
    for (int k = 0; k < rows.classes; ++k) squares += (p[k] - (k == label)) * (p[k] - (k == label));
    // With two classes the Brier score is by custom that of one of them.
    terms[row] = {rows.patients[row],
                  label,
                  top,
                  calibration_bin(p[top]),
                  -safe_log(p[label]),
                  flushed(rows.classes == 2 ? squares / 2 : squares),
                  p[top] - (top == label)};
  }
  return terms;
}

Staircase staircase_of(std::span<const Ranked> ranking) {
  Staircase staircase;
  Staircase::Step step;
  size_t used = 0;
  for (size_t i = 0; i < ranking.size(); ++i) {
    ++(ranking[i].positive ? step.positives : step.tied_negatives);
    if (i + 1 < ranking.size() && ranking[i + 1].score == ranking[i].score) continue;
    if (step.positives == 0) {
      step = {step.negatives_above + step.tied_negatives};
      continue;
    }
    staircase.steps.push_back(step);
    step = {};
    used = i + 1;
  }
  staircase.patients.reserve(used);
  for (const Ranked& row : ranking.first(used)) staircase.patients.push_back(row.patient);
  return staircase;
}

// A tally does not hold these, so they have no interval.
void add_class_losses(const ScoredRows& rows, Metrics& metrics) {
  std::vector<double> support(rows.classes);
  std::vector<Losses> losses(rows.classes);
  for (size_t row = 0; row < rows.labels.size(); ++row) {
    ++support[rows.labels[row]];
    for (int k = 0; k < rows.classes; ++k)
      losses[k].add(rows.probabilities[row * rows.classes + k], k == rows.labels[row]);
  }
  set_losses(losses, support, metrics);
}

}  // namespace

Resampler::Resampler(const ScoredRows& rows) : classes_(rows.classes), terms_(terms_of(rows)) {
  std::vector<std::vector<Ranked>> rankings;
  rankings.reserve(classes_ + 1);
  for (int k = 0; k < classes_; ++k) rankings.push_back(rank(rows, k));
  rankings.push_back(merge(rankings));
  for (const auto& ranking : rankings) staircases_.push_back(staircase_of(ranking));
  metrics_ = exact_metrics(add_up<Exact>(classes_, terms_, staircases_, once));
  add_class_losses(rows, metrics_);
}

Resampler::Finding::Finding(std::span<const Ranked> ranking, bool has_threshold, bool averaged)
    : staircase(staircase_of(ranking)), has_threshold(has_threshold), averaged(averaged) {
  for (const Ranked& row : ranking.subspan(staircase.patients.size())) below.push_back(row.patient);
  for (const Ranked& row : ranking) {
    losses.add(row.score, row.positive);
    if (row.called) (row.positive ? hits : false_alarms).push_back(row.patient);
  }
}

Resampler::Resampler(std::vector<Finding> findings, std::span<const Ranked> pooled)
    : classes_(findings.size()), findings_(std::move(findings)) {
  const Sums<Exact> sums = add_up<Exact>(findings_, once);
  metrics_ = exact_metrics(sums, findings_);
  std::vector<Losses> losses;
  std::vector<double> support;
  for (int k = 0; k < classes_; ++k) {
    losses.push_back(findings_[k].losses);
    support.push_back(findings_[k].averaged ? sums.hits[k][0] + sums.misses[k][0] : undefined);
  }
  set_losses(losses, support, metrics_);
  const Climbed<Exact> micro = climb<Exact>(staircase_of(pooled), once);
  metrics_[at(Binary::auroc, Average::micro)] = auroc_of(pooled);
  if (micro.positives[0] > 0)
    metrics_[at(Binary::aupr, Average::micro)] = micro.precisions[0] / micro.positives[0];
}

void Resampler::resample(std::span<const Draws> patients,
                         const std::function<void(size_t, const Tally&)>& use) const {
  const Sums<Lanes> sums = add_up_resamples(classes_, terms_, staircases_, findings_, patients);
  Tally tally;
  for (size_t lane = 0; lane < lanes; ++lane) {
    copy_lane(sums, lane, findings_, tally);
    use(lane, tally);
  }
}

Metrics unranked_metrics(const ScoredRows& rows) {
  return exact_metrics(add_up<Exact>(rows.classes, terms_of(rows), {}, once));
}

}  // namespace consilium::statistics
