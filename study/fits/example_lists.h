#pragma once

#include "study/fits/frozen_prefixes.h"
#include "study/fits/sampling.h"

/// Which examples of which images a frozen prefix's readers need between them. Every worker arrives at the
/// same lists, so their chunks have the same names.
namespace consilium::study {

/// In the epoch's order, for all fits that draw the same examples as `fit`.
std::vector<Example> training_examples(const Job& job, const FrozenPrefix& frozen_prefix, const Fit& fit,
                                       int epoch);

/// Where an image stands in a list for evaluation: those that some fold validates on come first, since they
/// are read every epoch, then those that some fold tests on.
std::vector<uint64_t> evaluation_order(const Job& job);

/// All images of the frozen prefix's folds in that order, each with the one augmentation draw.
std::vector<Example> evaluation_examples(const Job& job, const FrozenPrefix& frozen_prefix,
                                         uint64_t augmentation);

}  // namespace consilium::study
