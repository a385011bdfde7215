#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "cluster/gpus.h"
#include "study/plan/plan.h"

namespace consilium::run {

/// What this process may use of the machine. Found without loading LibTorch or CUDA.
struct Machine {
  int cores = 1;
  cluster::Gpus gpus;  ///< None in a build without CUDA.
  bool native_bf16 = false, gains_from_int8 = false;
  int64_t memory_bytes = 0;
  std::string processor;
};

Machine this_machine();

/// `run.device = "cuda"` in a build without CUDA is an InputError. So it is without a GPU, if `machine` is
/// where the workers will run. So is any device but the CPU if that machine's GPU driver fails.
void check_device(const study::Resources& resources, const Machine* machine);

/// Whether workers would take a GPU if their machine had one.
bool may_use_gpus(const study::Resources& resources);

/// What each of `workers` gets of the machine.
study::Hardware hardware_for(const Machine& machine, const study::Resources& resources, int workers);

/// The most replicas that a member asks for. 1 if none does.
int most_replicas(const study::Work& work);

/// One worker a GPU. On a CPU, as many as end the whole work soonest within the memory, and enough for the
/// replicas. What is already finished does not count, so a resumed run has the same threads and rounds alike.
int suitable_workers(const Machine& machine, study::Work work);

/// Of the program and the libraries that it was built with.
std::map<std::string, std::string> versions();

}  // namespace consilium::run
