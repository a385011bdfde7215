#include "trainer/training/task.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

#include "base/shared_files.h"
#include "trainer/classical/classical.h"
#include "trainer/cuda/cuda.h"
#include "trainer/training/checkpoint.h"
#include "trainer/training/loaders.h"
#include "trainer/training/probes.h"
#include "trainer/training/side_by_side.h"

namespace consilium::trainer {
namespace {

void report_or_stop(const Context& context, double share) {
  context.assignment.progress(share);
  if (cluster::stop_requested()) throw cluster::Stopped();
}

void extract(const Context& context) {
  const int index = context.fit_group.fits.front();
  const study::Fit& fit = context.job.fits[index];
  const study::Recipe& recipe = fit.neural->recipe;
  const auto checkpoint = read_checkpoint(study::checkpoint_path(context.job, fit));
  int epoch = checkpoint ? checkpoint->training_state.epoch : 0;
  Loaders loaders(context, {}, [&] { report_or_stop(context, static_cast<double>(epoch) / recipe.epochs); });
  for (; epoch < recipe.epochs && !study::is_finished(context.job, fit); ++epoch)
    loaders.training(index, recipe.first_epoch + epoch).extract();
}

/// A fit is left out if one that it needs, or its own earlier share, has failed.
bool can_go_on(const Context& context, const study::Fit& fit) {
  const study::Job& job = context.job;
  return std::ranges::all_of(fit.needs, [&](int need) { return study::is_finished(job, job.fits[need]); }) &&
         (context.fit_group.from == 0 || exists_now(study::checkpoint_path(job, fit)));
}

/// All replicas take the leader's answer, since a network file system may show them different things.
std::vector<int> fits_to_train(const Context& context) {
  std::vector<int> fits = context.fit_group.fits;
  std::erase_if(fits, [&](int fit) {
    return study::is_finished(context.job, context.job.fits[fit]) ||
           !can_go_on(context, context.job.fits[fit]);
  });
  return nlohmann::json::parse(context.assignment.group.broadcast(nlohmann::json(fits).dump()));
}

void release_memory([[maybe_unused]] const Device& device) {
  if constexpr (cuda::built) {
    if (device.place.is_cuda()) cuda::release_memory();
  }
}

/// Only LibTorch's allocator has a type of error for it. cuDNN says that it found no engine.
bool is_out_of_gpu_memory(const c10::Error& error) {
  const std::string_view text = error.what_without_backtrace();
  return std::ranges::any_of(std::array{"CUDA out of memory", "CUDA error: out of memory",
                                        "unable to find an engine", "_ALLOC_FAILED", "ALLOCATION_FAILED"},
                             [&](const char* sign) { return text.find(sign) != text.npos; });
}

/// After a GPU has run out of memory, fewer fits go on at once, each from its last checkpoint. A fit that is
/// alone tries once more without a CUDA graph, whose memory nothing else can use. Returns how many failed.
size_t train_within_memory(const Context& given, std::vector<int> fits, Replicas* replicas) {
  study::Resources resources = given.resources;
  const Context context{given.job,    given.frozen_prefixes, resources,        given.hardware,
                        given.device, given.fit_group,       given.assignment, given.features};
  const double total = fits.size();
  size_t at_once = fits.size(), failed = 0;
  for (; !fits.empty(); release_memory(context.device)) {
    const std::vector<int> group(fits.begin(), fits.begin() + std::min(at_once, fits.size()));
    const auto progress = [&](double share) {
      context.assignment.progress((total - fits.size() + share * group.size()) / total);
    };
    try {
      failed += train_side_by_side(context, group, replicas, progress).size();
      fits.erase(fits.begin(), fits.begin() + group.size());
    } catch (const c10::Error& error) {
      if (replicas || !context.device.place.is_cuda() || !is_out_of_gpu_memory(error)) throw;
      if (group.size() > 1 || std::exchange(resources.cuda_graphs, false)) {
        at_once = std::max<size_t>(1, group.size() / 2);
        context.assignment.record(
            {{"event", "out_of_memory"}, {"at_once", at_once}, {"cuda_graphs", resources.cuda_graphs}});
        std::erase_if(fits,
                      [&](int index) { return study::is_finished(context.job, context.job.fits[index]); });
        continue;
      }
      const study::Fit& fit = context.job.fits[group[0]];
      context.assignment.record(
          {{"event", "fit_failed"},
           {"job", context.job.name},
           {"member", fit.member},
           {"fold", fit.fold},
           {"error", "it does not fit in the GPU's memory; lower its batch or size, or give it replicas"}});
      fits.erase(fits.begin());
      ++failed;
    }
  }
  return failed;
}

size_t train_networks(const Context& context, const std::vector<int>& fits) {
  auto replicas = connect_replicas(context.assignment.group, context.device);
  try {
    return train_within_memory(context, fits, replicas.get());
  } catch (const cluster::Stopped&) {
    // All replicas stop at the same step, so they part in order. An exception in flight would abort them.
    replicas.reset();
    throw;
  }
}

}  // namespace

void run_task(const Context& context) {
  if (context.fit_group.extract_only) return extract(context);
  const std::vector<int> fits = fits_to_train(context);
  if (fits.empty()) return;
  const study::Fit& first = context.job.fits[fits[0]];
  if (first.classical) {
    const auto progress = [&](double share) { report_or_stop(context, share); };
    study::write_result(context.job, first,
                        fit_classical(context.job, first, at::get_num_threads(), progress));
    return;
  }
  std::vector<int> probes, networks;
  for (const int fit : fits) (context.job.fits[fit].neural->probe ? probes : networks).push_back(fit);
  const size_t failed = fit_probes(context, probes);
  if (failed + train_networks(context, networks) == context.fit_group.fits.size())
    throw cluster::TaskFailure(std::format("{} failed in fold {}", first.member, first.fold));
}

}  // namespace consilium::trainer
