#include "cluster/mpi/link.h"

#include <unistd.h>

#include <format>
#include <utility>

#include "cluster/mpi/stop.h"

namespace consilium::cluster {

using namespace std::chrono_literals;
using Kind = Message::Kind;

Link::Link(int rank, const std::vector<std::string>& hosts, const std::vector<Task>& tasks,
           const RunOptions& options, const Activity& activity, const Log& log)
    : rank_(rank), size_(hosts.size()), activity_(activity) {
  if (rank == 0) {
    coordinator_.emplace(
        tasks, hosts, options.folder, options.frozen_seconds, log,
        [this](int to, const Message& order) { to == 0 ? obey(order) : mailbox_.post(to, encode(order)); });
  }
  thread_ = std::jthread([this, log] {
    try {
      serve();
      take_leave();
    } catch (const std::exception& error) {
      log(std::format("consilium: rank {}: {}\n", rank_, error.what()));
      _exit(static_cast<int>(dynamic_cast<const TransportError*>(&error) ? Outcome::lost : Outcome::failed));
    }
  });
}

void Link::send(Message message) {
  const std::lock_guard lock(mutex_);
  outgoing_.push_back(std::move(message));
  sent_.notify_one();
}

Message Link::next_order() {
  std::unique_lock lock(mutex_);
  ordered_.wait(lock, [&] { return !orders_.empty(); });
  Message order = std::move(orders_.front());
  orders_.pop_front();
  return order;
}

void Link::serve() {
  for (std::deque<Message> outgoing;; outgoing = wait_for_outgoing()) {
    const double now = clock_.now();
    if (!outgoing.empty()) stirred_ = now;
    add_reports(outgoing, now);
    for (const Message& message : outgoing)
      coordinator_ ? coordinator_->receive(0, message, now) : mailbox_.post(0, encode(message));
    collect(now);
    if (coordinator_) coordinator_->tick(now);
    if (exit_) return;
  }
}

std::deque<Message> Link::wait_for_outgoing() {
  // MPI has no call that sleeps until a message comes. A busy worker expects none but a stop.
  const bool attentive = size_ > 1 && (coordinator_ || activity_.task < 0);
  // Short tasks follow each other closely. After a long one, some milliseconds more count for nothing.
  const auto pause = clock_.now() - stirred_ < 0.5 ? 4ms : 16ms;
  std::unique_lock lock(mutex_);
  sent_.wait_for(lock, attentive ? pause : 50ms, [&] { return !outgoing_.empty(); });
  return std::exchange(outgoing_, {});
}

void Link::add_reports(std::deque<Message>& outgoing, double now) {
  if (stop_requested() && !std::exchange(stop_known_, true)) outgoing.push_front({.kind = Kind::stop});
  if (now - pulsed_ < pulse_seconds) return;
  pulsed_ = now;
  const bool waiting = activity_.waiting;  // Before the steps, which grow as a wait ends.
  outgoing.push_back({.kind = Kind::pulse,
                      .task = activity_.task,
                      .steps = activity_.steps,
                      .share = activity_.share,
                      .waiting = waiting});
}

void Link::collect(double now) {
  if (size_ == 1) return;
  while (const auto letter = mailbox_.poll()) {
    const Message message = decode(letter->bytes);
    if (message.kind == Kind::exit) ++farewells_;
    if (message.kind != Kind::pulse) stirred_ = now;
    coordinator_ ? coordinator_->receive(letter->rank, message, now) : obey(message);
  }
}

void Link::obey(const Message& order) {
  if (order.kind == Kind::stop) {
    stop_known_ = true;
    request_stop();
  } else if (order.kind == Kind::exit) {
    exit_ = order;
  } else {
    const std::lock_guard lock(mutex_);
    orders_.push_back(order);
    ordered_.notify_one();
  }
}

void Link::take_leave() {
  // The echo is each rank's last message, so none is left unread when MPI shuts down.
  if (!coordinator_) mailbox_.post(0, encode(*exit_));
  const double deadline = clock_.now() + (exit_->abrupt ? 0.2 : grace_seconds);
  while (!mailbox_.all_sent() || (coordinator_ && farewells_ < size_ - 1)) {
    if (clock_.now() > deadline) _exit(static_cast<int>(exit_->outcome));
    std::this_thread::sleep_for(1ms);
    collect(clock_.now());
  }
  if (exit_->abrupt) _exit(static_cast<int>(exit_->outcome));
  const std::lock_guard lock(mutex_);
  orders_.push_back(*exit_);
  ordered_.notify_one();
}

}  // namespace consilium::cluster
