#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/log.h"
#include "cluster/group.h"
#include "cluster/schedule.h"

namespace consilium::cluster {

/// Thrown by a task that has saved its state because stop_requested().
struct Stopped : std::exception {};

/// Thrown by every worker of a task that cannot succeed, such as a diverged one. It fails alone, with the
/// tasks that need it. Any other exception ends the whole job.
struct TaskFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Whether this process got SIGUSR1, SIGTERM or SIGINT, or the coordinator asked it to stop. Cheap.
bool stop_requested();

/// A task as one of its workers sees it.
struct Assignment {
  int task = 0;
  Group group;
  /// Says that the worker is alive and which share of the task is done. Cheap enough for every step.
  std::function<void(double share)> progress;
  /// Adds a line to events.jsonl, with time, rank, host and task. The object has an "event" key.
  std::function<void(const nlohmann::json& event)> record;
};

struct RunOptions {
  fs::path folder;  ///< Gets events.jsonl.
  double frozen_seconds = 600;
};

/// The MPI job. Made once, first thing in main().
class World {
 public:
  /// Throws unless it has as many ranks as the launcher started. `log` gets errors that end the job.
  explicit World(Log log);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  int rank() const;
  int size() const;
  int local_rank() const;  ///< Among the ranks of this node.
  int local_size() const;
  Group everyone() const;
  /// What each rank gives, in the order of the ranks. Collective, and meant for short texts.
  std::vector<std::string> gather(std::string own) const;

  /// Confines this rank to its share of the node's cores and returns how many those are. Collective.
  int bind_cores();

  /// Runs every task that is not done, and returns the exit status that this process should give.
  /// Collective, with the same tasks on every rank.
  int run(const std::vector<Task>& tasks, const RunOptions& options,
          const std::function<void(Assignment&)>& work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace consilium::cluster
