#include "cluster/world.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <format>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/digest.h"
#include "base/error.h"
#include "base/process.h"
#include "cluster/cores.h"
#include "cluster/mpi/choose_interfaces.h"
#include "cluster/mpi/link.h"
#include "cluster/mpi/make_group.h"
#include "cluster/mpi/stop.h"
#include "cluster/worker_program.h"

namespace consilium::cluster {
namespace {

using Kind = Message::Kind;

constexpr double greeting_seconds = 60;

/// Where a rank runs.
struct Seat {
  std::array<char, 72> host{};
  uint64_t cpus = 0;  ///< A digest of those that it may use.
  bool operator==(const Seat&) const = default;
};

bool started_by_mpi() {
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK") || is_set("PMI_RANK");
}

std::vector<int> all_ranks(int size) {
  std::vector<int> ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  return ranks;
}

/// Every rank's seat, sent to it directly, which proves that each pair of ranks can talk.
std::vector<Seat> greet(const Seat& own, int rank, int size) {
  std::vector<Seat> seats(size, own);
  Transfers exchange(Channel::foreground);
  for (int step = 1; step < size; ++step) {
    const int peer = (rank + step) % size;
    exchange.receive(peer, &seats[peer], sizeof(Seat));
    exchange.send(peer, &own, sizeof(Seat));
  }
  exchange.wait(greeting_seconds);
  return seats;
}

/// Large messages take another route through MPI than small ones, and it can fail by itself.
void try_large_sum(Group everyone) {
  std::vector<float> values(size_t{1 << 15} * everyone.size(), 1);
  everyone.sum(values);
  if (std::ranges::count(values, static_cast<float>(everyone.size())) != values.size())
    throw TransportError("a trial sum came out wrong");
}

/// Where Open MPI cannot reach PMIx, it makes each process a job of its own. All would then be rank 0 of one
/// run folder.
void check_number(int size) {
  const std::string started = variable(workers_variable);
  if (started.empty() || started == std::to_string(size)) return;
  throw std::runtime_error(
      std::format("{} workers were started, but MPI has joined only {}, so it cannot reach Slurm's PMIx. Set "
                  "CONSILIUM_LAUNCHER=mpirun, or submit with --launcher mpirun",
                  started, size));
}

Message perform(Assignment& assignment, const std::function<void(Assignment&)>& work) {
  const auto ended = [](Outcome outcome, const char* error = "") {
    return Message{.kind = Kind::finished, .outcome = outcome, .text = error};
  };
  try {
    work(assignment);
    return ended(Outcome::done);
  } catch (const Stopped&) {
    return ended(Outcome::stopped);
  } catch (const TaskFailure& error) {
    return ended(Outcome::incomplete, error.what());
  } catch (const TransportError& error) {
    return ended(Outcome::lost, error.what());
  } catch (const InputError& error) {
    return ended(Outcome::bad_input, error.what());
  } catch (const std::exception& error) {
    return ended(Outcome::failed, error.what());
  }
}

}  // namespace

struct World::State {
  Log log;
  bool mpi = false;
  int rank = 0, size = 1;
  std::vector<int> cpus;
  std::vector<Seat> seats;
  Activity activity;

  void start_mpi() {
    // Without this, ranks that are busy outside MPI outlive a killed mpirun.
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot tie the worker to its launcher");
    choose_interfaces();
    int granted = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &granted), "start");
    mpi = true;
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "return its errors");
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank), "tell the rank");
    check(MPI_Comm_size(MPI_COMM_WORLD, &size), "count the ranks");
    if (granted < MPI_THREAD_MULTIPLE)
      throw std::runtime_error("this MPI library lacks MPI_THREAD_MULTIPLE; use one that is built with it");
  }

  /// Among the first `count` ranks.
  int neighbours(int count) const {
    return std::ranges::count(std::span(seats).first(count), seats[rank].host, &Seat::host);
  }
};

World::World(Log log) : state_(std::make_unique<State>()) {
  catch_stop_signals();
  State& state = *state_;
  state.log = std::move(log);
  if (started_by_mpi()) state.start_mpi();
  check_number(size());
  state.cpus = allowed_cpus();
  Seat own{.cpus = digest64(bytes_of(state.cpus))};
  host_name().copy(own.host.data(), own.host.size() - 1);
  try {
    state.seats = greet(own, rank(), size());
    if (size() > 1) try_large_sum(make_group(all_ranks(size()), rank(), state.activity, greeting_seconds));
  } catch (const TransportError& error) {
    throw std::runtime_error(std::format(
        "rank {} on {} cannot work with the others: {}. Check the network and the OMPI_MCA_ settings", rank(),
        host_name(), error.what()));
  }
}

World::~World() {
  // After an error the other ranks may never come to MPI_Finalize. Exiting without it has them killed.
  if (state_->mpi && std::uncaught_exceptions() == 0 && MPI_Finalize() != MPI_SUCCESS)
    state_->log("consilium: MPI did not shut down cleanly\n");
}

int World::rank() const { return state_->rank; }
int World::size() const { return state_->size; }
int World::local_rank() const { return state_->neighbours(rank()); }
int World::local_size() const { return state_->neighbours(size()); }
Group World::everyone() const { return make_group(all_ranks(size()), rank(), state_->activity); }

std::vector<std::string> World::gather(std::string own) const {
  if (size() == 1) return {own};
  int length = own.size();
  check(MPI_Allreduce(MPI_IN_PLACE, &length, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD), "size a gathering");
  own.resize(++length);
  std::string all(own.size() * size(), '\0');
  check(MPI_Allgather(own.data(), length, MPI_CHAR, all.data(), length, MPI_CHAR, MPI_COMM_WORLD), "gather");
  std::vector<std::string> texts;
  for (size_t start = 0; start < all.size(); start += length) texts.emplace_back(&all[start]);
  return texts;
}

int World::bind_cores() {
  const std::span seats(state_->seats);
  const Seat& own = seats[rank()];
  const auto cpus =
      share_of(state_->cpus, std::ranges::count(seats.first(rank()), own), std::ranges::count(seats, own));
  if (cpus.empty()) return 1;
  confine_to(cpus);
  return cpus.size();
}

int World::run(const std::vector<Task>& tasks, const RunOptions& options,
               const std::function<void(Assignment&)>& work) {
  std::vector<std::string> hosts(size());
  std::ranges::transform(state_->seats, hosts.begin(), [](const Seat& seat) { return seat.host.data(); });
  Activity& activity = state_->activity;
  Link link(rank(), hosts, tasks, options, activity, state_->log);
  const auto progress = [&](double share) {
    activity.share = std::isfinite(share) ? share : 0;
    ++activity.steps;
  };
  const auto record = [&](const nlohmann::json& event) {
    link.send(
        {.kind = Kind::event, .text = event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
  };
  for (;;) {
    const Message order = link.next_order();
    if (order.kind == Kind::exit) return static_cast<int>(order.outcome);
    progress(0);
    activity.task = order.task;
    Assignment assignment{order.task, make_group(order.ranks, rank(), activity), progress, record};
    Message ending = perform(assignment, work);
    activity.task = -1;
    link.send(std::move(ending));
  }
}

}  // namespace consilium::cluster
