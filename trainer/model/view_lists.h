#pragma once

#include "trainer/model/fronts.h"
#include "trainer/model/sampling.h"

/// Which views of which images a front's readers need between them. Every worker arrives at the same lists,
/// so their chunks have the same names.
namespace consilium::trainer {

/// In the epoch's order, for all fits that draw the same views as `fit`.
std::vector<View> training_views(const Job& job, const Front& front, const Fit& fit, int epoch);

/// Where an image stands in a list for evaluation: those that some fold validates on come first, since they
/// are read every epoch, then those that some fold tests on.
std::vector<uint64_t> evaluation_order(const Job& job);

/// All images of the front's folds in that order, each with the one change.
std::vector<View> evaluation_views(const Job& job, const Front& front, uint64_t change);

}  // namespace consilium::trainer
