#include "cluster/coordinator.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <nlohmann/json.hpp>
#include <utility>

namespace consilium::cluster {

using nlohmann::json;
using Kind = Message::Kind;

Coordinator::Coordinator(const std::vector<Task>& tasks, std::vector<std::string> hosts, fs::path folder,
                         double frozen_seconds, Log log, Send send)
    : tasks_(tasks),
      hosts_(std::move(hosts)),
      folder_(std::move(folder)),
      frozen_seconds_(frozen_seconds),
      log_(std::move(log)),
      send_(std::move(send)),
      scheduler_(tasks, hosts_.size()),
      events_(folder_),
      board_(folder_),
      vitals_(hosts_.size()),
      steps_(hosts_.size()) {
  progress_.started = wall_time();
  progress_.workers = hosts_.size();
  progress_.tasks = tasks.size();
  progress_.done = progress_.tasks - scheduler_.open_tasks();
  record(0,
         {{"event", "start"},
          {"format", events_format},
          {"workers", progress_.workers},
          {"tasks", progress_.tasks},
          {"done", progress_.done}},
         0);
  publish(0);
}

void Coordinator::receive(int rank, const Message& message, double now) {
  vitals_[rank].heard = now;
  if (progress_.outcome != Outcome::running) return;
  if (message.kind == Kind::pulse) take_pulse(rank, message, now);
  if (message.kind == Kind::event) record(rank, json::parse(message.text), now);
  if (message.kind == Kind::finished) finish(rank, message, now);
  if (message.kind == Kind::stop) wind_down(Outcome::stopped, "", now);
}

void Coordinator::tick(double now) {
  if (progress_.outcome != Outcome::running) return;
  if (ending_ == Outcome::running && std::exchange(changed_, false)) start_tasks(now);
  if (now - published_ >= progress_seconds) {
    check_health(now);
    publish(now);
  }
  const bool busy = std::ranges::any_of(active_, [](const auto& task) { return !task.second.broken; });
  if (!busy || (ending_ != Outcome::running && now > deadline_)) end(now);
}

void Coordinator::start_tasks(double now) {
  for (const auto& [task, ranks] : scheduler_.next(now)) {
    active_[task] = {.ranks = ranks, .began = now};
    for (const int rank : ranks) {
      vitals_[rank] = {.task = task, .heard = vitals_[rank].heard, .stepped = now};
      send_(rank, {.kind = Kind::start, .task = task, .ranks = ranks});
    }
    for (const int rank : ranks) record(rank, {{"event", "task_start"}, {"replicas", ranks.size()}}, now);
  }
}

void Coordinator::take_pulse(int rank, const Message& pulse, double now) {
  Vitals& worker = vitals_[rank];
  if (worker.task < 0 || pulse.task != worker.task) return;
  worker.waiting = pulse.waiting;
  if (std::exchange(steps_[rank], pulse.steps) != pulse.steps) worker.stepped = now;

  Active& task = active_.at(worker.task);
  if (rank != task.ranks[0] || pulse.share <= task.share) return;
  // The first report may be the jump to a checkpoint, which says nothing of the pace.
  if (task.measured) {
    spent_ += now - *task.measured;
    earned_ += (pulse.share - task.share) * seconds_on(tasks_[worker.task], task.ranks.size());
  }
  task.measured = now;
  task.share = pulse.share;
  scheduler_.advance(worker.task, pulse.share);
}

void Coordinator::finish(int rank, const Message& message, double now) {
  const int index = vitals_[rank].task;
  Active& task = active_.at(index);
  json event = {{"event", "task_end"},
                {"outcome", name_of(message.outcome)},
                {"replica", std::ranges::find(task.ranks, rank) - task.ranks.begin()},
                {"seconds", std::round((now - task.began) * 1e3) / 1e3}};
  if (!message.text.empty()) event["error"] = message.text;
  record(rank, event, now);
  vitals_[rank].task = -1;

  if (message.outcome != Outcome::done) task.outcome = message.outcome;
  if (message.outcome == Outcome::stopped) {
    wind_down(Outcome::stopped, "", now);
  } else if (message.outcome != Outcome::done && message.outcome != Outcome::incomplete) {
    task.broken = true;
    const auto error =
        std::format("{} (rank {} on {}): {}", tasks_[index].name, rank, hosts_[rank], message.text);
    wind_down(message.outcome, error, now);
  }
  if (std::ranges::any_of(task.ranks, [&](int other) { return vitals_[other].task == index; })) return;

  if (task.outcome == Outcome::done) {
    scheduler_.succeed(index);
    ++progress_.done;
  } else if (task.outcome == Outcome::incomplete) {
    const auto ruled_out = scheduler_.fail(index);
    progress_.failed += 1 + ruled_out.size();
    for (const int other : ruled_out)
      record(rank, {{"event", "task_skipped"}, {"task", tasks_[other].name}, {"needs", tasks_[index].name}},
             now);
  }
  active_.erase(index);
  changed_ = true;
}

void Coordinator::check_health(double now) {
  const auto rank = rank_lost_ ? std::nullopt : frozen_rank(vitals_, now, frozen_seconds_);
  if (!rank) return;
  rank_lost_ = true;
  std::string error =
      std::format("rank {} on {} has been silent for {} s", *rank, hosts_[*rank], frozen_seconds_);
  if (const int task = vitals_[*rank].task; task >= 0) {
    active_.at(task).broken = true;
    error += " in " + tasks_[task].name;
  }
  record(*rank, {{"event", "frozen"}}, now);
  wind_down(Outcome::lost, error, now);
}

void Coordinator::wind_down(Outcome outcome, const std::string& error, double now) {
  if (ending_ == Outcome::running) {
    deadline_ = now + grace_seconds;
    for (int rank = 0; rank < hosts_.size(); ++rank) send_(rank, {.kind = Kind::stop});
  }
  if (!progress_.error.empty()) return;
  ending_ = outcome;
  progress_.error = error;
  // On a full disk this is the only trace. The launcher tells of a lost rank as it restarts the job.
  if (outcome == Outcome::failed || outcome == Outcome::bad_input) log_("consilium: " + error + "\n");
}

void Coordinator::end(double now) {
  const bool abrupt = rank_lost_ || !active_.empty();
  if (progress_.error.empty() && scheduler_.open_tasks() == 0)
    ending_ = progress_.failed > 0 ? Outcome::incomplete : Outcome::done;
  json event = {{"event", "end"}, {"outcome", name_of(ending_)}};
  if (!progress_.error.empty()) event["error"] = progress_.error;
  active_.clear();
  vitals_[0].task = -1;
  record(0, event, now);
  progress_.outcome = ending_;
  publish(now);
  for (int rank = 0; rank < hosts_.size(); ++rank)
    send_(rank, {.kind = Kind::exit, .outcome = ending_, .abrupt = abrupt});
}

void Coordinator::record(int rank, json event, double now) {
  event["rank"] = rank;
  event["host"] = hosts_[rank];
  if (vitals_[rank].task >= 0) event.emplace("task", tasks_[vitals_[rank].task].name);
  guarded(
      [&] {
        events_.write(event);
        if (event["event"] == "epoch") board_.add_epoch(event);
      },
      now);
}

void Coordinator::publish(double now) {
  published_ = now;
  progress_.time = wall_time();
  progress_.share = scheduler_.share_done();
  progress_.seconds_left = scheduler_.seconds_left() * spent_ / earned_;
  progress_.running.clear();
  for (const auto& [index, task] : active_)
    progress_.running.push_back({tasks_[index].name, hosts_[task.ranks[0]], task.ranks, task.share});
  guarded([&] { write_progress(folder_, progress_); }, now);
}

void Coordinator::guarded(const std::function<void()>& write, double now) {
  try {
    write();
  } catch (const std::system_error& error) {
    wind_down(Outcome::failed, error.what(), now);
  }
}

}  // namespace consilium::cluster
