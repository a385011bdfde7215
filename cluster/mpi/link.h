#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "base/awake_clock.h"
#include "cluster/coordinator.h"
#include "cluster/mpi/activity.h"
#include "cluster/mpi/transport.h"
#include "cluster/world.h"

namespace consilium::cluster {

/// A rank's connection to the coordinator: a thread that carries messages while the rank trains.
/// On rank 0 that thread is the coordinator too. It lives until the order to exit has been passed on,
/// and ends the process itself if that order is abrupt. With one rank it calls no MPI.
class Link {
 public:
  Link(int rank, const std::vector<std::string>& hosts, const std::vector<Task>& tasks,
       const RunOptions& options, const Activity& activity, const Log& log);

  void send(Message message);
  /// Waits for the next `start` or `exit`.
  Message next_order();

 private:
  void serve();
  std::deque<Message> wait_for_outgoing();
  void add_reports(std::deque<Message>& outgoing, double now);
  void collect(double now);
  void obey(const Message& order);
  void take_leave();

  int rank_, size_;
  const Activity& activity_;

  std::mutex mutex_;  ///< Guards the two queues.
  std::condition_variable sent_, ordered_;
  std::deque<Message> outgoing_, orders_;

  // The thread's own.
  Mailbox mailbox_;
  AwakeClock clock_;
  double pulsed_ = 0;
  double stirred_ = 0;  ///< When a message other than a pulse last passed.
  bool stop_known_ = false;
  int farewells_ = 0;
  std::optional<Message> exit_;
  std::optional<Coordinator> coordinator_;

  std::jthread thread_;
};

}  // namespace consilium::cluster
