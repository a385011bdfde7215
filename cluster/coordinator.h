#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "cluster/events.h"
#include "cluster/message.h"
#include "cluster/progress.h"
#include "cluster/scheduler.h"
#include "cluster/tensorboard.h"
#include "cluster/watchdog.h"

namespace consilium::cluster {

/// Hands out tasks, watches the workers, and keeps events.jsonl, progress.json and the TensorBoard files.
/// It knows no transport and no clock: messages and the time are given to it.
class Coordinator {
 public:
  using Send = std::function<void(int rank, const Message&)>;
  /// `hosts` has an entry for each rank. `tasks` outlives the coordinator. `log` gets a lasting error.
  Coordinator(const std::vector<Task>& tasks, std::vector<std::string> hosts, fs::path folder,
              double frozen_seconds, Log log, Send send);

  void receive(int rank, const Message& message, double now);
  /// Call often. Its last act is to send `exit` to every rank.
  void tick(double now);

 private:
  struct Active {
    std::vector<int> ranks;
    double began = 0, share = 0;
    std::optional<double> measured;  ///< When `share` was reported.
    Outcome outcome = Outcome::done;
    bool broken = false;  ///< A rank has left it or froze, so the others may never return.
  };

  void start_tasks(double now);
  void take_pulse(int rank, const Message& pulse, double now);
  void finish(int rank, const Message& message, double now);
  void check_health(double now);
  /// Starts no more tasks and has the running ones checkpoint. The first error is kept, and outranks a stop.
  void wind_down(Outcome outcome, const std::string& error, double now);
  void end(double now);
  void record(int rank, nlohmann::json event, double now);
  void publish(double now);
  /// Runs `write`. A failure, such as a full disk, winds the job down.
  void guarded(const std::function<void()>& write, double now);

  const std::vector<Task>& tasks_;
  std::vector<std::string> hosts_;
  fs::path folder_;
  double frozen_seconds_;
  Log log_;
  Send send_;
  Scheduler scheduler_;
  EventLog events_;
  TensorBoard board_;
  Progress progress_;
  std::vector<Vitals> vitals_;
  std::vector<uint64_t> steps_;
  std::map<int, Active> active_;
  Outcome ending_ = Outcome::running;
  double deadline_ = 0, published_ = 0;
  double spent_ = 0.1, earned_ = 0.1;  ///< Real and estimated seconds of the same work.
  bool changed_ = true, rank_lost_ = false;
};

}  // namespace consilium::cluster
