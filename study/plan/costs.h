#pragma once

#include <cstdint>

#include "study/fits/frozen_prefixes.h"

/// Estimates from a graph's operations and sizes and from typical hardware. They order and group tasks, so
/// only their proportions matter much.
namespace consilium::study {

struct Hardware {
  int workers = 1;
  int threads = 1;  ///< Of each worker.
  bool gpu = false;
  bool bf16 = false;
  int64_t memory_bytes = int64_t{4} << 30;  ///< What each worker may use, on its device.
  bool has_replicas = true;                 ///< False on MIG slices.
  bool int8 = false;                        ///< For the frozen layers that network::int8_layers() names.
};

/// Of one fit, without its frozen layers.
struct FitCost {
  double seconds = 0;
  double serial = 0;              ///< The share of that which replicas do not shorten, with what they add.
  double checkpoint_seconds = 0;  ///< To write one and start again from it.
  int64_t memory_bytes = 0, checkpoint_bytes = 0, model_bytes = 0;
  int64_t map_bytes = 0;  ///< What a step keeps of each image for the backward pass.
};
FitCost cost_of(const Job& job, const Fit& fit, const Hardware& hardware);

/// Of one frozen prefix over all its fits.
struct FrozenCost {
  int64_t images_used = 0;      ///< If every fit computed its own.
  int64_t images_computed = 0;  ///< With sharing.
  double seconds_per_image = 0;
  int64_t feature_bytes = 0;  ///< Of the computed images.
  int64_t weight_bytes = 0;
};
FrozenCost cost_of(const Job& job, const FrozenPrefix& frozen_prefix, const Hardware& hardware);

/// Whether reading a frozen prefix's features from a file is quicker than computing them.
bool worth_storing(const FrozenPrefix& frozen_prefix, const Hardware& hardware);

/// The most that one task keeps in memory of features that it reads in every epoch.
int64_t kept_feature_bytes(const Resources& resources, const Hardware& hardware);

}  // namespace consilium::study
