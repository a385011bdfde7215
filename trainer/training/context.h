#pragma once

#include <functional>

#include "cluster/world.h"
#include "trainer/engine/device.h"
#include "trainer/model/fronts.h"
#include "trainer/plan/cohorts.h"

namespace consilium::trainer {

/// What all parts of one task's training can see.
struct Context {
  const Job& job;
  const Fronts& fronts;
  const Resources& resources;
  const Hardware& hardware;
  const Device& device;
  const Cohort& cohort;
  cluster::Assignment& assignment;
  fs::path features;  ///< The folder of frozen features, which all workers and jobs share.

  /// Of the replicas, the one that writes files and events.
  bool leads() const { return assignment.group.rank() == 0; }
};

/// Called during long work, at points where every fit's state can be saved. May throw cluster::Stopped.
using Tick = std::function<void()>;

}  // namespace consilium::trainer
