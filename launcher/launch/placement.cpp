#include "launcher/launch/placement.h"

#include <algorithm>
#include <array>
#include <ranges>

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

/// A site's settings for its fast network would fail on loopback, or open the job to other hosts.
bool names_network(const std::string& name) {
  constexpr std::array names{"NCCL_COMM_ID", "NCCL_NET", "NCCL_SOCKET_FAMILY", "NCCL_OOB_NET_IFNAME",
                             "UCX_TLS"};
  return name.ends_with("_if_include") || name.ends_with("_if_exclude") ||
         std::ranges::count(names, name) > 0;
}

/// Open MPI's transports for networks listen on every interface, whichever they are told to use.
bool names_only_shared_memory(const std::string& transports) {
  constexpr std::array<std::string_view, 4> local{"self", "sm", "smcuda", "vader"};
  return !transports.empty() &&
         std::ranges::all_of(std::views::split(transports, ','), [&](const auto& name) {
           return std::ranges::count(local, std::string_view(name.begin(), name.end())) > 0;
         });
}

/// Returns further options for mpirun.
Words keep_on_this_machine(const Placement& placement, Environment& environment) {
  // Without Slurm's variables, mpirun starts no daemons through srun.
  std::erase_if(environment, [](const auto& entry) {
    return entry.first.starts_with("SLURM") || names_network(entry.first);
  });
  for (const char* name : {"NCCL_SOCKET_IFNAME", "UCX_NET_DEVICES"}) environment[name] = "lo";
  environment["OMPI_MCA_pml"] = "ob1";
  if (!names_only_shared_memory(environment["OMPI_MCA_btl"])) environment["OMPI_MCA_btl"] = "self,sm";
  // The user's other settings stay.
  environment.insert({
      {"OMPI_MCA_btl_sm_backing_directory", placement.mpi_folder},
      {"PRTE_MCA_prte_tmpdir_base", placement.mpi_folder},
  });
  const std::string preloaded = value_in(environment, "LD_PRELOAD");
  environment["LD_PRELOAD"] = preloaded + " " + placement.loopback_library;
  return {"-x", "LD_PRELOAD=" + preloaded};
}

Words starter_words(const Placement& placement, Environment& environment) {
  if (placement.starter == Starter::direct) return {};
  if (placement.starter == Starter::srun) return srun_words(placement, environment);
  Words words = mpirun_words(placement.workers, environment);
  const Words more = placement.starter == Starter::local_mpirun ? keep_on_this_machine(placement, environment)
                                                                : daemon_words(placement, environment);
  words.insert(words.end(), more.begin(), more.end());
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

void restore_memory_hooks(Environment& environment) {
  if (variable(memory_hooks).empty()) environment.erase(memory_hooks);
}

Invocation place_workers(const Placement& placement, const Words& words, Environment environment) {
  environment[cluster::workers_variable] = std::to_string(placement.workers);
  Words command = starter_words(placement, environment);
  if (makes_step(placement.starter)) restore_memory_hooks(environment);
  command.insert(command.end(), words.begin(), words.end());
  return {.words = command,
          .environment = std::move(environment),
          .capture = Invocation::Capture::output_and_errors,
          .own_session = true,
          .own_network = placement.starter == Starter::local_mpirun};
}

}  // namespace consilium::launcher
