#include "launcher/launch/step_layout.h"

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <format>

#include "launcher/launch/allocation.h"

namespace consilium::launcher {
namespace {

using Words = std::vector<std::string>;

bool has_gpu_for_each(const Placement& placement) { return placement.gpu_nodes.size() == placement.workers; }

/// How many GPUs each node has, in the order of the job's nodes.
std::vector<int> gpu_counts(const Words& gpu_nodes) {
  std::vector<int> counts;
  for (size_t gpu = 0; gpu < gpu_nodes.size(); ++gpu) {
    if (gpu == 0 || gpu_nodes[gpu] != gpu_nodes[gpu - 1]) counts.push_back(0);
    ++counts.back();
  }
  return counts;
}

std::string counts_text(const Words& gpu_nodes) {
  std::string text;
  for (const int count : gpu_counts(gpu_nodes)) text += (text.empty() ? "" : ",") + std::to_string(count);
  return text;
}

/// Returns srun's option for a step in which every task sees all of the job's GPUs on its node.
std::string take_all_gpus(const Placement& placement, Environment& environment) {
  for (const char* name : {"SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU", "SLURM_CPUS_PER_GPU",
                           "SLURM_GPU_BIND", "SLURM_TRES_PER_TASK", "SLURM_TRES_BIND"})
    environment.erase(name);
  return std::format("--gpus={}", placement.gpu_nodes.size());
}

/// A step describes itself in variables that srun reads as options. They reach a job that was sent from a
/// step's shell, where they name CPUs that it does not have and contradict its memory.
void forget_outer_step(Environment& environment) {
  const bool cpus = environment.contains("SLURM_CPU_BIND_TYPE"),
             memory = environment.contains("SLURM_MEM_BIND_TYPE");
  std::erase_if(environment, [&](const auto& entry) {
    const std::string& name = entry.first;
    return (cpus && name.starts_with("SLURM_CPU_BIND")) || (memory && name.starts_with("SLURM_MEM_BIND")) ||
           name.starts_with("SLURM_MEM_PER_");
  });
}

/// srun's options for any step of workers. A step that this process runs in holds the same resources.
Words step_words(const Placement& placement, Environment& environment) {
  forget_outer_step(environment);
  Words words = {"--job-name=" + placement.step};
  if (environment.contains("SLURM_STEP_ID")) words.emplace_back("--overlap");
  return words;
}

}  // namespace

Words daemon_words(const Placement& placement, Environment& environment) {
  const std::string step = boost::join(step_words(placement, environment), " ");
  if (placement.gpu_nodes.empty()) return {"--prtemca", "plm_slurm_args", step};
  // mpirun takes each node's slots from this variable.
  if (has_gpu_for_each(placement)) environment["SLURM_TASKS_PER_NODE"] = counts_text(placement.gpu_nodes);
  // mpirun's own node gets a daemon too. Whether it needs one otherwise depends on how the site names nodes.
  const std::string options = step + " " + take_all_gpus(placement, environment);
  return {"--prtemca", "plm_slurm_args", options, "--prtemca", "ras_base_launch_orted_on_hn", "1"};
}

Words srun_words(const Placement& placement, Environment& environment) {
  const Allocation allocation = allocation_in(environment).value_or(Allocation());
  const int workers = placement.workers;
  Words words = {"srun", "--mpi=pmix", "--export=ALL", "--kill-on-bad-exit=1"};
  std::ranges::copy(step_words(placement, environment), std::back_inserter(words));
  words.push_back(std::format("--ntasks={}", workers));
  // Workers split their node's CPUs themselves. Slurm may leave each with a single one.
  if (!environment.contains("SLURM_CPU_BIND")) words.emplace_back("--cpu-bind=none");
  const bool by_gpu = has_gpu_for_each(placement);
  // NCCL cannot join two ranks of a node if Slurm hides each one's GPU from the other.
  if (!placement.gpu_nodes.empty() && (by_gpu || workers >= allocation.nodes))
    words.push_back(take_all_gpus(placement, environment));
  if (by_gpu) {
    words.emplace_back("--distribution=arbitrary");
    words.push_back("--nodelist=" + boost::join(placement.gpu_nodes, ","));
  } else {
    words.push_back(std::format("--nodes={}", std::min(workers, allocation.nodes)));
  }
  if (by_gpu || workers != allocation.tasks) environment.erase("SLURM_NTASKS_PER_NODE");
  if (by_gpu || workers > allocation.tasks) {
    words.emplace_back("--overcommit");
  } else if (environment.contains("SLURM_CPUS_PER_TASK")) {  // Not every version of srun inherits it.
    words.push_back("--cpus-per-task=" + environment["SLURM_CPUS_PER_TASK"]);
  }
  return words;
}

}  // namespace consilium::launcher
