#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/random.h"
#include "network/tensors/arrays.h"
#include "trainer/classical/classical.h"

// What each kind of classical model offers. The table in classical.cpp lists them.
namespace consilium::trainer {

/// Rows of 8-bit features, made on demand so that they need not all be in memory.
struct Samples {
  size_t count = 0, features = 0;
  std::function<void(size_t row, uint8_t* into)> read;  ///< Safe from several threads.
};

struct ThreadPool {
  int threads = 1;
  Progress progress;

  /// As parallel_for, and reports the shares from `from` to `until` on the caller's thread.
  void run(size_t count, const std::function<void(size_t)>& body, double from = 0, double until = 1) const;
};

struct TrainingSet {
  study::ClassicalFit settings;
  Samples samples;
  targets::Targets targets;
  Key key;
  fs::path scratch;
};

/// For each class or finding, the mean of its known values. Without any, it is that of `otherwise`, or 0.
std::vector<float> prevalences(const targets::Targets& targets, std::span<const float> otherwise = {});

/// A trained model. Its tensors may come from a damaged file, so whoever reads them checks them.
struct Learned {
  ClassicalModel about;
  network::Arrays arrays;
  fs::path path;  ///< For messages.
};

/// scikit-learn's KNeighborsClassifier, with exact distances. Of equally near rows the earlier wins. A
/// finding's probability is its share among the neighbours where it is known, or else its prevalence.
network::Arrays fit_neighbours(const TrainingSet& training_set, const ThreadPool& pool);
std::vector<float> predict_neighbours(const Learned& model, const Samples& samples, const ThreadPool& pool);

/// scikit-learn's RandomForestClassifier: bootstrap, Gini, and the square root of the features at each split.
/// Findings are its several outputs. An unknown value counts as the prevalence in a split, and not at all in
/// a leaf.
network::Arrays fit_forest(const TrainingSet& training_set, const ThreadPool& pool);
std::vector<float> predict_forest(const Learned& model, const Samples& samples, const ThreadPool& pool);

}  // namespace consilium::trainer
