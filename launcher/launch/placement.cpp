#include "launcher/launch/placement.h"

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <format>

#include "base/error.h"
#include "launcher/launch/allocation.h"
#include "launcher/launch/worker_program.h"

namespace consilium::launcher {
namespace {

using Words = std::vector<std::string>;

bool srun_has_pmix() {
  const auto listed =
      run_to_end({.words = {"srun", "--mpi=list"}, .capture = Invocation::Capture::output_and_errors});
  return listed.output.find("pmix") != std::string::npos;
}

/// It has to match the worker's MPI library, which one on PATH need not.
std::string mpirun_program() {
  for (const fs::path& path : {own_program().replace_filename("mpirun"), fs::path(CONSILIUM_MPIRUN)}) {
    if (fs::exists(path)) return path;
  }
  return "mpirun";
}

Words mpirun_words(int workers, Environment& environment) {
  environment["OMPI_ALLOW_RUN_AS_ROOT"] = environment["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1";
  // Workers bind themselves, and they know better than mpirun how many cores each may have.
  return {mpirun_program(), "-n", std::to_string(workers), "--oversubscribe", "--bind-to", "none"};
}

void keep_on_this_machine(Environment& environment, const fs::path& mpi_folder) {
  // Without Slurm's variables, mpirun starts no daemons through srun.
  std::erase_if(environment, [](const auto& entry) { return entry.first.starts_with("SLURM"); });
  // The user's own settings stay. Naming the transports saves probing for network cards.
  environment.insert({
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self,sm"},
      {"OMPI_MCA_btl_sm_backing_directory", mpi_folder},
      {"PRTE_MCA_prte_tmpdir_base", mpi_folder},
      {"NCCL_SOCKET_IFNAME", "lo"},
  });
}

bool has_gpu_for_each(const Placement& placement) { return placement.gpu_nodes.size() == placement.workers; }

bool gpus_are_even(const Words& gpu_nodes) {
  return std::ranges::all_of(gpu_nodes, [&](const std::string& node) {
    return std::ranges::count(gpu_nodes, node) == std::ranges::count(gpu_nodes, gpu_nodes.front());
  });
}

/// Returns srun's option for a step in which every task sees all of the job's GPUs on its node.
std::string take_all_gpus(const Placement& placement, Environment& environment) {
  for (const char* name : {"SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU", "SLURM_CPUS_PER_GPU",
                           "SLURM_GPU_BIND", "SLURM_TRES_PER_TASK", "SLURM_TRES_BIND"})
    environment.erase(name);
  return std::format("--gpus={}", placement.gpu_nodes.size());
}

/// mpirun starts a daemon on each node through srun, and the ranks see their daemon's GPUs.
Words daemon_words(const Placement& placement, Environment& environment) {
  const std::string name = "--job-name=" + placement.step;
  if (placement.gpu_nodes.empty()) return {"--prtemca", "plm_slurm_args", name};
  // mpirun's own node gets a daemon too. Whether it needs one otherwise depends on how the site names nodes.
  Words words = {"--prtemca",
                 "plm_slurm_args",
                 name + " " + take_all_gpus(placement, environment),
                 "--prtemca",
                 "ras_base_launch_orted_on_hn",
                 "1"};
  if (has_gpu_for_each(placement))
    words.insert(words.end(), {"--host", boost::join(placement.gpu_nodes, ",")});
  return words;
}

Words srun_words(const Placement& placement, Environment& environment) {
  const Allocation allocation = allocation_in(environment).value_or(Allocation());
  const int workers = placement.workers;
  Words words = {"srun", "--mpi=pmix", "--export=ALL", "--kill-on-bad-exit=1"};
  words.push_back("--job-name=" + placement.step);
  words.push_back(std::format("--ntasks={}", workers));
  // Only with these options does Slurm lay tasks out by their GPUs.
  const bool tied =
      environment.contains("SLURM_GPUS_PER_TASK") || environment.contains("SLURM_NTASKS_PER_GPU");
  const bool by_gpu = has_gpu_for_each(placement) &&
                      (workers != allocation.tasks || !(tied || gpus_are_even(placement.gpu_nodes)));
  if (by_gpu) {
    words.emplace_back("--distribution=arbitrary");
    words.push_back("--nodelist=" + boost::join(placement.gpu_nodes, ","));
  } else {
    words.push_back(std::format("--nodes={}", std::min(workers, allocation.nodes)));
  }
  if (by_gpu || workers != allocation.tasks) environment.erase("SLURM_NTASKS_PER_NODE");
  if (by_gpu || workers > allocation.tasks) {
    words.emplace_back("--overcommit");
    if (!placement.gpu_nodes.empty()) words.push_back(take_all_gpus(placement, environment));
  } else if (environment.contains("SLURM_CPUS_PER_TASK")) {  // Not every version of srun inherits it.
    words.push_back("--cpus-per-task=" + environment["SLURM_CPUS_PER_TASK"]);
  }
  if (environment.contains("SLURM_STEP_ID")) words.emplace_back("--overlap");
  return words;
}

Words starter_words(const Placement& placement, Environment& environment) {
  if (placement.starter == Starter::direct) return {};
  if (placement.starter == Starter::srun) return srun_words(placement, environment);
  Words words = mpirun_words(placement.workers, environment);
  if (placement.starter == Starter::local_mpirun) {
    keep_on_this_machine(environment, placement.mpi_folder);
  } else {
    std::ranges::copy(daemon_words(placement, environment), std::back_inserter(words));
  }
  return words;
}

}  // namespace

Starter choose_starter(int workers, const Environment& environment) {
  const Starter local = workers == 1 ? Starter::direct : Starter::local_mpirun;
  const std::string wanted = value_in(environment, "CONSILIUM_LAUNCHER");
  if (!wanted.empty() && wanted != "srun" && wanted != "mpirun")
    throw unknown_name("CONSILIUM_LAUNCHER", wanted, Words{"srun", "mpirun"});
  const auto allocation = allocation_in(environment);
  if (!allocation) return local;
  if (wanted == "srun") return Starter::srun;
  if (allocation->on_node && (allocation->nodes == 1 || workers == 1)) return local;
  return wanted.empty() && srun_has_pmix() ? Starter::srun : Starter::mpirun;
}

Invocation place_workers(const Placement& placement, const Words& words, Environment environment) {
  Words command = starter_words(placement, environment);
  if (makes_step(placement.starter) && variable(memory_hooks).empty()) environment.erase(memory_hooks);
  command.insert(command.end(), words.begin(), words.end());
  return {.words = command,
          .environment = std::move(environment),
          .capture = Invocation::Capture::output_and_errors,
          .own_session = true,
          .own_network = placement.starter == Starter::local_mpirun};
}

}  // namespace consilium::launcher
