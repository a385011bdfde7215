#pragma once

#include <algorithm>
#include <numbers>

#include "base/random.h"
#include "ensemble/combiner.h"

namespace consilium::ensemble {

inline double normal(Key key) {
  return std::sqrt(-2 * statistics::safe_log(key.uniform())) *
         std::cos(2 * std::numbers::pi * key.with(1).uniform());
}

/// Models m0, m1... of three classes. Each sees the true class's logit raised by its signal, in noise of its
/// own.
inline statistics::Predictions simulated(const std::vector<double>& signals, int folds, int validation,
                                         int test, Key key) {
  statistics::Predictions predictions{{"covid", "normal", "pneumonia"}};
  for (size_t m = 0; m < signals.size(); ++m) predictions.models.push_back({"m" + std::to_string(m)});
  std::vector<int> labels;
  for (int k = 0; k < folds; ++k) {
    statistics::Fold& fold = predictions.folds.emplace_back();
    for (statistics::Model& model : predictions.models) model.folds.emplace_back();
    for (int row = 0; row < validation + test; ++row) {
      const int image = predictions.images.size(), label = key.with(image).below(3);
      predictions.images.push_back({std::to_string(image)});
      labels.push_back(label);
      (row < validation ? fold.validation : fold.test).push_back(image);
      for (size_t m = 0; m < signals.size(); ++m) {
        std::vector<double> logits(3);
        for (int c = 0; c < 3; ++c)
          logits[c] = 2 * (signals[m] * (c == label) + normal(key.with(image).with(m).with(c)));
        apply_link(targets::Link::softmax, logits);
        statistics::Scores& scores = predictions.models[m].folds[k];
        std::ranges::copy(logits, std::back_inserter(row < validation ? scores.validation : scores.test));
      }
    }
  }
  predictions.targets = targets::Targets::of_classes(3, labels);
  return predictions;
}

}  // namespace consilium::ensemble
