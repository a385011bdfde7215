#pragma once

#include "cluster/world.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// Whether any rank gives true. Collective.
bool any_rank(const cluster::World& world, bool own);

/// The device that this rank has opened, in the precision that all ranks have. Collective.
/// Throws on every rank if only some have a GPU.
Device common_device(const cluster::World& world, const Device& own, int threads);

}  // namespace consilium::trainer
