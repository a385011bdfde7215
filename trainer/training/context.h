#pragma once

#include <functional>

#include "cluster/world.h"
#include "study/fits/frozen_prefixes.h"
#include "study/plan/plan.h"
#include "trainer/engine/device.h"

namespace consilium::trainer {

/// What all parts of one task's training can see.
struct Context {
  const study::Job& job;
  const study::FrozenPrefixes& frozen_prefixes;
  const study::Resources& resources;
  const study::Hardware& hardware;
  const Device& device;
  const study::FitGroup& fit_group;
  cluster::Assignment& assignment;
  fs::path features;  ///< The folder of frozen features, which all workers and jobs share.

  /// Of the replicas, the one that writes files and events.
  bool leads() const { return assignment.group.rank() == 0; }
};

/// Called during long work, at points where every fit's state can be saved. May throw cluster::Stopped.
using Tick = std::function<void()>;

}  // namespace consilium::trainer
