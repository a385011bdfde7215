#include "launcher/launch/placement.h"

#include <algorithm>
#include <format>

#include "base/error.h"
#include "launcher/launch/worker_program.h"

namespace consilium::launcher {
namespace {

using Words = std::vector<std::string>;

int number(const std::string& text) { return std::max(1L, std::strtol(text.c_str(), nullptr, 10)); }

std::string value_in(const Environment& environment, const std::string& name) {
  return environment.contains(name) ? environment.at(name) : "";
}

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

Words srun_words(int workers, Environment& environment) {
  const Allocation allocation = allocation_in(environment).value_or(Allocation());
  Words words = {"srun",
                 "--mpi=pmix",
                 "--export=ALL",
                 "--kill-on-bad-exit=1",
                 std::format("--ntasks={}", workers),
                 std::format("--nodes={}", std::min(workers, allocation.nodes))};
  if (workers != allocation.tasks) environment.erase("SLURM_NTASKS_PER_NODE");
  if (workers > allocation.tasks) {
    words.emplace_back("--overcommit");
  } else if (environment.contains("SLURM_CPUS_PER_TASK")) {  // Not every version of srun inherits it.
    words.push_back("--cpus-per-task=" + environment["SLURM_CPUS_PER_TASK"]);
  }
  if (environment.contains("SLURM_STEP_ID")) words.emplace_back("--overlap");
  return words;
}

}  // namespace

std::optional<Allocation> allocation_in(const Environment& environment) {
  if (!environment.contains("SLURM_JOB_ID")) return std::nullopt;
  const auto count = [&](const char* name) { return number(value_in(environment, name)); };
  const int nodes = count("SLURM_JOB_NUM_NODES");
  const int tasks =
      environment.contains("SLURM_NTASKS") ? count("SLURM_NTASKS") : nodes * count("SLURM_NTASKS_PER_NODE");
  // A login into a job's node gets the job's number and nothing else.
  return Allocation{nodes, tasks,
                    environment.contains("SLURMD_NODENAME") || !environment.contains("SLURM_JOB_NODELIST")};
}

int copies_started() {
  // `srun --pty bash` counts all its tasks, though only one has the terminal.
  const int by_srun = variable("SLURM_PTY_PORT").empty() ? number(variable("SLURM_STEP_NUM_TASKS")) : 1;
  return std::max({by_srun, number(variable("OMPI_COMM_WORLD_SIZE")), number(variable("PMI_SIZE"))});
}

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

Invocation place_workers(Starter starter, int workers, const Words& words, const fs::path& mpi_folder,
                         Environment environment) {
  Words command;
  if (starter == Starter::srun) command = srun_words(workers, environment);
  if (starter == Starter::mpirun || starter == Starter::local_mpirun)
    command = mpirun_words(workers, environment);
  if (starter == Starter::local_mpirun) keep_on_this_machine(environment, mpi_folder);
  if ((starter == Starter::srun || starter == Starter::mpirun) && variable(memory_hooks).empty())
    environment.erase(memory_hooks);
  command.insert(command.end(), words.begin(), words.end());
  return {.words = command,
          .environment = std::move(environment),
          .capture = Invocation::Capture::output_and_errors,
          .own_session = true,
          .own_network = starter == Starter::local_mpirun};
}

}  // namespace consilium::launcher
