#include "launcher/launch/placement.h"

#include <algorithm>

#include "base/error.h"
#include "cluster/worker_program.h"
#include "launcher/launch/allocation.h"
#include "launcher/launch/step_layout.h"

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
  for (const fs::path& path :
       {cluster::own_program().replace_filename("mpirun"), fs::path(CONSILIUM_MPIRUN)}) {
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
