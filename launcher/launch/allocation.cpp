#include "launcher/launch/allocation.h"

#include <algorithm>
#include <ranges>
#include <sstream>

namespace consilium::launcher {
namespace {

int at_least_one(const std::string& text) { return std::max(1L, std::strtol(text.c_str(), nullptr, 10)); }

/// In a list such as "gpu:a100:2(IDX:0,2),gpu:v100:1(IDX:3),nic:1(IDX:0)".
int gpus_in(const std::string& resources) {
  int gpus = 0;
  for (const auto& item : std::views::split(resources, ',')) {
    const std::string resource(item.begin(), std::ranges::find(item, '('));
    if (resource.starts_with("gpu:")) gpus += at_least_one(resource.substr(resource.rfind(':') + 1));
  }
  return gpus;
}

std::string ask_scontrol(std::vector<std::string> words) {
  words.insert(words.begin(), "scontrol");
  const auto [status, output] = run_to_end({.words = words, .capture = Invocation::Capture::output});
  if (status != 0) throw std::runtime_error("scontrol cannot describe this job; run the same command again");
  return output;
}

}  // namespace

std::optional<Allocation> allocation_in(const Environment& environment) {
  if (!environment.contains("SLURM_JOB_ID")) return std::nullopt;
  const auto count = [&](const char* name) { return at_least_one(value_in(environment, name)); };
  const int nodes = count("SLURM_JOB_NUM_NODES");
  const int tasks =
      environment.contains("SLURM_NTASKS") ? count("SLURM_NTASKS") : nodes * count("SLURM_NTASKS_PER_NODE");
  // A login into a job's node gets the job's number and nothing else.
  const bool on_node = environment.contains("SLURMD_NODENAME") || !environment.contains("SLURM_JOB_NODELIST");
  return Allocation{environment.at("SLURM_JOB_ID"), nodes, tasks, on_node};
}

int copies_started() {
  const auto count = [](const char* name) { return at_least_one(variable(name)); };
  // `srun --pty bash` counts all its tasks, though only one has the terminal.
  const int by_srun = variable("SLURM_PTY_PORT").empty() ? count("SLURM_STEP_NUM_TASKS") : 1;
  return std::max({by_srun, count("OMPI_COMM_WORLD_SIZE"), count("PMI_SIZE")});
}

std::vector<GpuShare> gpu_shares(const std::string& details, const std::string& job) {
  std::vector<GpuShare> shares;
  std::string nodes;
  bool ours = false;  // The number of a job array's last job lists the whole array.
  std::istringstream words(details);
  for (std::string word; words >> word;) {
    const std::string value = word.substr(word.find('=') + 1);
    if (word.starts_with("JobId=")) ours = value == job;
    if (word.starts_with("Nodes=")) nodes = value;
    if (ours && word.starts_with("GRES=") && gpus_in(value) > 0) shares.push_back({nodes, gpus_in(value)});
  }
  return shares;
}

std::vector<std::string> gpu_nodes(const Allocation& allocation) {
  const std::string details = ask_scontrol({"--details", "show", "job", allocation.job});
  std::vector<std::string> nodes;
  for (const GpuShare& share : gpu_shares(details, allocation.job)) {
    std::istringstream names(ask_scontrol({"show", "hostnames", share.nodes}));
    for (std::string name; names >> name;) nodes.insert(nodes.end(), share.gpus, name);
  }
  return nodes;
}

}  // namespace consilium::launcher
