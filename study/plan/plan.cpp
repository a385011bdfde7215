#include "study/plan/plan.h"

#include <algorithm>
#include <format>
#include <set>

#include "study/fits/fit_result.h"
#include "study/plan/fit_groups.h"

namespace consilium::study {
namespace {

std::string name_of(const Work& work, const Job& job, const std::vector<int>& fits) {
  const Fit& fit = job.fits[fits[0]];
  return (work.jobs.size() > 1 ? job.name + ": " : "") + std::format("{} fold {}", fit.member, fit.fold) +
         (fit.phase > 0 ? std::format(" phase {}", fit.phase + 1) : "") +
         (fits.size() > 1 ? std::format(" and {} more", fits.size() - 1) : "");
}

/// Replicas round otherwise than one worker does, so the plan gives them only where it saves real time.
void allow_replicas(cluster::Task& task, const Fit& fit, const FitCost& cost, const Hardware& hardware) {
  if (!fit.neural || !hardware.has_replicas) return;
  const Recipe& recipe = fit.neural->recipe;
  constexpr double least_seconds = 60;
  const int least_batch = hardware.gpu ? 8 : 4;
  task.serial = cost.serial * cost.seconds / task.seconds;
  if (recipe.replicas > 0) {
    task.width = task.max_width = std::min(recipe.replicas, hardware.workers);
  } else if (task.seconds > least_seconds) {
    task.max_width = std::clamp(recipe.batch / least_batch, 1, hardware.workers);
  }
}

void add_groups(Plan& plan, const Work& work, int job, const Costed& costed,
                const std::vector<std::vector<int>>& groups, const Hardware& hardware) {
  std::vector<int> task_of(costed.job.fits.size());
  for (const auto& fits : groups) {
    cluster::Task task{.name = name_of(work, costed.job, fits)};
    std::set<int> needs;
    for (const int fit : fits) {
      task_of[fit] = plan.tasks.size();
      task.seconds += costed.seconds(fit);
      for (const int need : costed.job.fits[fit].needs) needs.insert(task_of[need]);
    }
    task.needs = {needs.begin(), needs.end()};
    if (fits.size() == 1) allow_replicas(task, costed.job.fits[fits[0]], costed.fits[fits[0]], hardware);
    plan.tasks.push_back(task);
    plan.fit_groups.push_back({job, fits});
  }
}

/// Cuts each long task into a chain of up to `pieces`, joined by checkpoints.
Plan sliced(const Plan& whole, const std::vector<Costed>& costed, int pieces) {
  Plan plan;
  std::vector<int> last_piece;
  for (size_t i = 0; i < whole.tasks.size(); ++i) {
    cluster::Task task = whole.tasks[i];
    FitGroup fit_group = whole.fit_groups[i];
    double overhead = 0;
    for (const int fit : fit_group.fits) overhead += costed[fit_group.job].fits[fit].checkpoint_seconds;
    const int count = overhead == 0 ? 1
                                    : std::clamp(cluster::seconds_on(task, task.width) / (20 * overhead), 1.0,
                                                 1.0 * pieces);
    for (int& need : task.needs) need = last_piece[need];
    task.seconds = task.seconds / count + overhead * (count - 1) / count;
    for (int piece = 1; piece <= count; ++piece) {
      if (count > 1) task.name = std::format("{}, part {} of {}", whole.tasks[i].name, piece, count);
      fit_group.until = static_cast<double>(piece) / count;
      plan.tasks.push_back(task);
      plan.fit_groups.push_back(fit_group);
      task.needs = {static_cast<int>(plan.tasks.size()) - 1};
      fit_group.from = fit_group.until;
    }
    last_piece.push_back(plan.tasks.size() - 1);
  }
  return plan;
}

/// Five equal tasks leave one of two workers idle for a third of the time, and ten halves do not. Unlike
/// replicas, pieces change no bit of the result.
Plan best_sliced(const Plan& whole, const std::vector<Costed>& costed, int workers) {
  Plan best = whole;
  best.seconds = cluster::simulate(whole.tasks, workers);
  for (const int pieces : {2, 3, 4, 8}) {
    Plan plan = sliced(whole, costed, pieces);
    plan.seconds = cluster::simulate(plan.tasks, workers);
    if (plan.seconds < 0.97 * best.seconds) best = std::move(plan);
  }
  return best;
}

/// Workers that the first tasks leave idle compute frozen features for them.
void add_extraction(Plan& plan, const std::vector<Costed>& costed, const Hardware& hardware) {
  int idle = hardware.workers;
  std::vector<int> readers;
  for (size_t i = 0; i < plan.tasks.size(); ++i) {
    const Costed& job = costed[plan.fit_groups[i].job];
    const int fit = plan.fit_groups[i].fits[0];
    if (!plan.tasks[i].needs.empty() || !job.job.fits[fit].neural) continue;
    idle -= plan.tasks[i].width;
    const auto stored = [&](int frozen_prefix) {
      return worth_storing(job.frozen_prefixes.all[frozen_prefix], hardware);
    };
    if (job.frozen_seconds[fit] > 1 && std::ranges::all_of(job.frozen_prefixes.of_fit[fit], stored))
      readers.push_back(i);
  }
  for (int helper = 0; helper < idle && !readers.empty(); ++helper) {
    const int reader = readers[helper % readers.size()];
    const FitGroup fit_group{
        .job = plan.fit_groups[reader].job, .fits = {plan.fit_groups[reader].fits[0]}, .extract_only = true};
    const int earlier_helpers = helper / readers.size();
    const double moved =
        std::min(costed[fit_group.job].frozen_seconds[fit_group.fits[0]], plan.tasks[reader].seconds / 2) /
        (2 + earlier_helpers);
    plan.tasks[reader].seconds -= moved;
    plan.tasks.push_back({.name = "features for " + plan.tasks[reader].name, .seconds = moved});
    plan.fit_groups.push_back(fit_group);
  }
}

void add_estimates(Plan& plan, const Work& work, const std::vector<Costed>& costed,
                   const Hardware& hardware) {
  constexpr int64_t program_bytes = 400 << 20;
  int64_t features = 0, checkpoints = 0;
  for (const FitGroup& fit_group : plan.fit_groups) {
    const Costed& job = costed[fit_group.job];
    int64_t memory = program_bytes, checkpoint = 0;
    std::set<int> frozen_prefixes;
    for (const int fit : fit_group.fits) {
      memory += job.fits[fit].memory_bytes;
      checkpoint += job.fits[fit].checkpoint_bytes;
      if (fit_group.until == 1 && !fit_group.extract_only && !is_finished(job.job, job.job.fits[fit]))
        plan.model_bytes += job.fits[fit].model_bytes;
      frozen_prefixes.insert(job.frozen_prefixes.of_fit[fit].begin(), job.frozen_prefixes.of_fit[fit].end());
    }
    for (const int frozen_prefix : frozen_prefixes)
      memory += 2 * job.frozen_costs[frozen_prefix].weight_bytes;
    plan.memory_bytes = std::max(plan.memory_bytes, memory);
    checkpoints = std::max(checkpoints, checkpoint);
  }
  for (const Costed& job : costed) {
    std::set<std::tuple<int, int, data::Preprocess>> sizes;
    for (const Fit& fit : job.job.fits) {
      if (sizes.emplace(fit.height, fit.width, fit.preprocess).second)
        plan.scratch_bytes += job.job.targets.size() * fit.height * fit.width;
    }
    for (size_t i = 0; i < job.frozen_prefixes.all.size(); ++i) {
      const FrozenPrefix& frozen_prefix = job.frozen_prefixes.all[i];
      const FrozenCost& cost = job.frozen_costs[i];
      features += cost.feature_bytes;
      plan.model_bytes += cost.weight_bytes;
      if (cost.images_computed == cost.images_used) continue;
      const std::string layers = std::format("{} up to {}", job.job.fits[frozen_prefix.fits[0]].member,
                                             frozen_prefix.graph.nodes.back().name);
      plan.sharing.push_back(
          {layers, static_cast<int>(frozen_prefix.fits.size()), cost.images_used, cost.images_computed});
    }
  }
  plan.scratch_bytes += std::min(features, work.resources.cache_bytes) +
                        checkpoints * std::min<int64_t>(hardware.workers, plan.tasks.size());
  plan.seconds = cluster::simulate(plan.tasks, hardware.workers);
}

}  // namespace

Plan plan_tasks(const Work& work, const Hardware& hardware) {
  std::vector<Costed> costed;
  double seconds = 0, feature_bytes = 0;
  for (const Job& job : work.jobs) {
    const Costed& added = costed.emplace_back(job, work.resources, hardware);
    for (size_t fit = 0; fit < job.fits.size(); ++fit) seconds += added.seconds(fit);
    for (const FrozenCost& frozen_prefix : added.frozen_costs) feature_bytes += frozen_prefix.feature_bytes;
  }
  const bool features_fit = feature_bytes < 0.85 * work.resources.cache_bytes;

  Plan plan;
  for (size_t job = 0; job < costed.size(); ++job) {
    add_groups(plan, work, job, costed[job],
               group_fits(costed[job], work.resources, hardware, features_fit, seconds / hardware.workers),
               hardware);
  }
  cluster::widen(plan.tasks, hardware.workers);
  plan = best_sliced(plan, costed, hardware.workers);
  if (features_fit && work.resources.share) add_extraction(plan, costed, hardware);
  for (size_t i = 0; i < plan.tasks.size(); ++i) {
    const Job& job = work.jobs[plan.fit_groups[i].job];
    plan.tasks[i].done = std::ranges::all_of(plan.fit_groups[i].fits,
                                             [&](int fit) { return is_finished(job, job.fits[fit]); });
  }
  add_estimates(plan, work, costed, hardware);
  return plan;
}

}  // namespace consilium::study
