#pragma once

#include "trainer/engine/replicas.h"

namespace consilium::trainer {

/// Defined only if `cuda::built`.
std::unique_ptr<Replicas> connect_nccl(const cluster::Group& group);

}  // namespace consilium::trainer
