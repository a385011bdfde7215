#pragma once

#include "trainer/engine/weights.h"
#include "trainer/training/context.h"

namespace consilium::trainer {

/// That in which a neural fit is computed.
std::string precision_of(const Context& context, int fit);

/// Writes the frozen weights of those of the fit's trunks that no other fit has written yet.
void save_frozen(const Context& context, int fit);

/// Writes one of a fit's models from its trained weights. It refers to the files of save_frozen().
void save_model(const Context& context, int fit, const study::Output& output, const Weights& trained);

}  // namespace consilium::trainer
