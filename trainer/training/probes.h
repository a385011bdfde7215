#pragma once

#include <vector>

#include "trainer/training/context.h"

namespace consilium::trainer {

/// Solves fits that are probes, one after another on shared features, and writes their models and results.
/// Returns how many failed.
size_t fit_probes(const Context& context, const std::vector<int>& fits);

}  // namespace consilium::trainer
