#pragma once

#include "trainer/training/context.h"

namespace consilium::trainer {

/// Does what is left of the context's fit group. Throws cluster::Stopped once its state is saved, and
/// cluster::TaskFailure if none of its fits can succeed.
void run_task(const Context& context);

}  // namespace consilium::trainer
