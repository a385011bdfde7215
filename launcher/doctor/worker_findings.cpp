#include "launcher/doctor/worker_findings.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <set>
#include <sstream>

namespace consilium::launcher {
namespace {

using cluster::Observation;
using State = Observation::State;

struct Check {
  const char *name, *remedy;
};

/// In the order in which the workers make them.
constexpr std::array<Check, 5> checks{{
    {"folder", "Give -o a folder that every node mounts at the same path and may write to"},
    {"weights", "Put them where every node sees them, with --weights-dir or HF_HOME"},
    {"mpi",
     "Name an interface that joins all nodes in OMPI_MCA_btl_tcp_if_include, open their firewalls to each "
     "other, or try the other of CONSILIUM_LAUNCHER=srun and mpirun"},
    {"device", "Look at nvidia-smi there, or leave the node out with sbatch --exclude"},
    {"sums",
     "On GPUs, NCCL_DEBUG=INFO shows the cause: name an interface that joins all nodes in "
     "NCCL_SOCKET_IFNAME, "
     "or try NCCL_IB_DISABLE=1 and NCCL_P2P_DISABLE=1"},
}};

std::string hosts_text(const std::set<std::string>& hosts) {
  constexpr size_t most_named = 8;
  std::string text;
  size_t named = 0;
  for (const std::string& host : hosts) {
    if (named == most_named) return std::format("{} and {} more", text, hosts.size() - named);
    text += (named++ > 0 ? ", " : "") + host;
  }
  return text;
}

/// The first lines with words in them that MPI, Slurm or the loader printed.
std::string excerpt(const std::string& output) {
  constexpr size_t longest = 600;
  std::string text;
  std::istringstream words(output);
  for (std::string word; text.size() < longest && words >> word;) {
    if (!word.starts_with("----")) text += (text.empty() ? "" : " ") + word;
  }
  return text.empty() ? "" : " (" + text + ")";
}

std::string silence_text(const Trial& trial) {
  return (trial.overdue_after > 0 ? std::format("no answer within {:g} s", trial.overdue_after)
                                  : "the workers ended") +
         excerpt(trial.other_output);
}

Findings findings_of(const Check& check, const Trial& trial) {
  std::map<std::string, Observation> latest;
  for (const Observation& observation : trial.observations) {
    if (observation.check == check.name) latest[observation.worker()] = observation;
  }
  std::map<std::pair<State, std::string>, std::set<std::string>> hosts;
  for (const auto& [worker, observation] : latest)
    hosts[{observation.state, observation.text}].insert(observation.host);
  Findings findings;
  for (const auto& [result, where] : hosts) {
    const auto& [state, text] = result;
    const std::string place = "on " + hosts_text(where) + ": ";
    if (state == State::passed) {
      findings.push_back({check.name, place + text});
    } else {
      const std::string cause = state == State::begun ? silence_text(trial) : text;
      findings.push_back({check.name, place + cause + ". " + check.remedy, true});
    }
  }
  return findings;
}

Finding start_finding(const Trial& trial) {
  std::set<std::string> workers, hosts;
  for (const Observation& observation : trial.observations) {
    workers.insert(observation.worker());
    hosts.insert(observation.host);
  }
  const std::string text = std::format("{} of {} started", workers.size(), trial.workers) +
                           (hosts.empty() ? "" : ", on " + hosts_text(hosts));
  if (workers.size() == trial.workers) return {"workers", text};
  return {"workers",
          text + "; " + silence_text(trial) +
              ". Every node must see the program and its libraries, and the job must have room for them",
          true};
}

}  // namespace

Findings worker_findings(const Trial& trial) {
  Findings findings = {start_finding(trial)};
  for (const Check& check : checks) {
    const Findings found = findings_of(check, trial);
    findings.insert(findings.end(), found.begin(), found.end());
    if (!found.empty()) continue;
    const bool explained = std::ranges::any_of(findings, &Finding::is_problem);
    findings.push_back({check.name, "not reached" + (explained ? "" : "; " + silence_text(trial)), true});
  }
  return findings;
}

}  // namespace consilium::launcher
