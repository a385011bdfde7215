#include "launcher/doctor/doctor.h"

#include <format>
#include <future>
#include <thread>

#include "base/error.h"
#include "launcher/doctor/gpu_findings.h"
#include "launcher/doctor/trial.h"
#include "network/pt2/exported.h"
#include "network/zoo/repository.h"
#include "run/machine.h"
#include "run/weight_files.h"

namespace consilium::launcher {
namespace {

using Clock = std::chrono::steady_clock;
using Studies = std::vector<study::Study>;

/// For ending the workers, after the time that they get.
constexpr double ending_seconds = 10;

/// A check in a thread of its own, which is left behind if it hangs in a driver or on a dead file server.
class Background {
 public:
  Background(std::string subject, std::string remedy, std::function<Findings()> check)
      : subject_(std::move(subject)), remedy_(std::move(remedy)) {
    std::packaged_task<Findings()> task(std::move(check));
    result_ = task.get_future();
    std::thread(std::move(task)).detach();
  }

  /// `seconds` count from its start.
  Findings await(double seconds) {
    if (result_.wait_until(began_ + std::chrono::duration<double>(seconds)) != std::future_status::ready)
      return {{subject_, std::format("no answer within {:g} s. {}", seconds, remedy_), true}};
    try {
      return result_.get();
    } catch (const std::exception& error) {
      return {{subject_, std::format("{}. {}", error.what(), remedy_), true}};
    }
  }

 private:
  std::string subject_, remedy_;
  Clock::time_point began_ = Clock::now();
  std::future<Findings> result_;
};

Findings check_machine(const Site& site, const study::Resources& resources) {
  const run::Machine machine = run::this_machine();
  const bool cuda_build = run::may_use_gpus({.device = "cuda"});
  Findings findings = {
      {"machine", std::format("{}, {} cores, {} GB; built {} CUDA", machine.processor, machine.cores,
                              machine.memory_bytes >> 30, cuda_build ? "with" : "without")}};
  if (resources.device == "cpu") return findings;
  // A build without CUDA has not looked.
  const cluster::Gpus gpus = cuda_build ? machine.gpus : cluster::find_gpus();
  for (const Finding& finding : gpu_findings(gpus, site.gpu_nodes.size(), cuda_build))
    findings.push_back(finding);
  return findings;
}

Findings check_weights(const Studies& studies, const network::Hub& hub) {
  run::WeightFiles files;
  for (const study::Study& study : studies) run::add_weight_files(files, study, hub, /*download=*/false);
  Findings findings;
  for (const auto& [name, weights] : files) {
    const std::string& backbone = name.first;
    try {
      if (weights.file.empty()) network::check_download(hub, run::hub_row(name));
      findings.push_back(
          {"weights",
           backbone + ": " + (weights.file.empty() ? "not here yet, and can be downloaded" : weights.file)});
    } catch (const InputError& error) {
      findings.push_back({"weights", error.what(), true});
    }
  }
  return findings;
}

std::vector<fs::path> weight_paths(const Studies& studies, const network::Hub& hub) {
  std::set<fs::path> paths;
  for (const study::Study& study : studies) {
    for (const study::Member& member : study.members) {
      std::ranges::copy_if(member.backbone, std::inserter(paths, paths.end()), network::is_exported);
      if (!network::is_published(member.weights) && member.weights != "none")
        paths.insert(fs::absolute(member.weights));
    }
    for (const run::WeightsName& name : run::published_backbones(study)) {
      if (const auto file = network::find_weights(hub, run::hub_row(name))) paths.insert(fs::absolute(*file));
    }
  }
  return {paths.begin(), paths.end()};
}

/// One for each task or GPU. On a CPU, two are enough to try MPI.
int workers_for(const Site& site, const study::Resources& resources) {
  const bool on_gpus = run::may_use_gpus(resources);
  if (const auto allocated = allocated_workers(site, on_gpus)) return *allocated;
  const int gpus = on_gpus ? run::this_machine().gpus.visible.size() : 0;
  return gpus > 0 ? gpus : 2;
}

}  // namespace

Findings examine(const run::RunRequest& request, double seconds) {
  Studies studies;
  for (const std::string& name : request.studies)
    studies.push_back(study::load_study(name, request.overrides));
  const study::Resources resources = studies.at(0).resources;
  const network::Hub hub = network::hub_from_environment(request.weights_folder);
  const auto site = std::async(std::launch::deferred, find_site).share();

  Background machine("machine", "See whether nvidia-smi and scontrol answer",
                     [=] { return check_machine(site.get(), resources); });
  Background weights("weights", "Fetch them with 'consilium weights STUDY' on a node with a network",
                     [=] { return check_weights(studies, hub); });
  Background workers("workers", "See whether the folder of -o can be written, and Slurm answers", [=] {
    const int count = request.workers > 0 ? request.workers : workers_for(site.get(), resources);
    return worker_findings(run_trial(site.get(), {count, request.output, resources.device,
                                                  resources.precision, weight_paths(studies, hub), seconds}));
  });
  Findings findings = machine.await(seconds);
  for (const Findings& more : {weights.await(seconds), workers.await(seconds + ending_seconds)})
    findings.insert(findings.end(), more.begin(), more.end());
  return findings;
}

}  // namespace consilium::launcher
