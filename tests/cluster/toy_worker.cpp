// A worker without networks, for tests and benchmarks of the cluster layer: `toy_worker train WORK_FILE`.
// The file is JSON: {"folder", "frozen_seconds", "tasks": [{"name", "does", "seconds", "width", "needs"}]}.
// A task that succeeds leaves the file NAME.done.

#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <chrono>
#include <csignal>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/random.h"
#include "base/shared_files.h"
#include "cluster/cores.h"
#include "cluster/mpi/transport.h"
#include "cluster/world.h"

namespace consilium::cluster {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

struct Toy {
  const World& world;
  Assignment& assignment;
  const Task& task;
  fs::path folder;
  int cpus;  ///< Before the ranks of a node split them.

  Group& group() const { return assignment.group; }
  bool last() const { return group().rank() == group().size() - 1; }
  /// True on the group's last rank, in the first start that gets here.
  bool strikes() const { return last() && fs::create_directory(folder / (task.name + ".struck")); }
  void meet() const {
    float nothing = 0;
    group().sum({&nothing, 1});
  }
};

void take_steps(const Toy& toy) {
  const int steps = toy.task.seconds / 0.01;
  for (int step = 0; step < steps; ++step) {
    float stops = stop_requested();
    toy.group().sum({&stops, 1});
    if (stops > 0) {
      write_file(toy.folder / (toy.task.name + ".checkpoint"), "");
      throw Stopped();
    }
    std::this_thread::sleep_for(10ms);
    toy.assignment.progress((step + 1.0) / steps);
  }
}

std::vector<float> addends(size_t count, int rank) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = Key(rank).with(i).uniform() * (rank + 1) - 0.5;
  return values;
}

void check_collectives(const Toy& toy) {
  Group& group = toy.group();
  for (const size_t count : {0, 1, 3, 700, 9001, (1 << 20) + 5}) {
    std::vector<float> expected(count);
    for (int rank = 0; rank < group.size(); ++rank)
      std::ranges::transform(expected, addends(count, rank), expected.begin(), std::plus());
    std::vector<std::vector<float>> sums(3, addends(count, group.rank()));
    group.start_sum(sums[0]);
    group.start_sum(sums[1]);
    group.sum(sums[2]);
    group.wait();
    if (std::ranges::count(sums, expected) != 3) throw std::logic_error("a sum is wrong");
    const std::string text(count, 'x');
    if (group.broadcast(group.rank() == 0 ? text : "?") != text)
      throw std::logic_error("a broadcast is wrong");
  }
}

/// Ours beside MPI's own, blocking and not. The group is the whole job.
void time_sums(const Toy& toy) {
  using Floats = std::span<float>;
  const auto ours = [&](Floats values) { toy.group().sum(values); };
  const auto blocking = [](Floats values) {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), values.size(), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD),
          "sum");
  };
  const auto started = [](Floats values) {
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallreduce(MPI_IN_PLACE, values.data(), values.size(), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
                         &request),
          "sum");
    check(MPI_Wait(&request, MPI_STATUS_IGNORE), "wait");
  };
  const std::map<std::string, std::function<void(Floats)>> ways = {
      {"ours", ours}, {"MPI_Allreduce", blocking}, {"MPI_Iallreduce", started}};
  for (const auto& [count, repeats] : {std::pair{512, 2000}, {1'000'000, 30}, {11'000'000, 7}}) {
    std::vector<float> values(count);
    for (const auto& [way, sum] : ways) {
      std::vector<double> seconds;
      for (int i = 0; i < repeats; ++i) {
        const auto began = std::chrono::steady_clock::now();
        sum(values);
        seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
      }
      std::ranges::sort(seconds);
      toy.assignment.record(
          {{"event", "sum"}, {"way", way}, {"floats", count}, {"seconds", seconds[repeats / 2]}});
    }
  }
}

void record_epochs(const Toy& toy) {
  for (int epoch = 1; epoch <= 200; ++epoch) {
    toy.assignment.record({{"event", "epoch"},
                           {"job", "toy"},
                           {"member", toy.task.name},
                           {"fold", 2},
                           {"epoch", epoch},
                           {"loss", 1.0 / epoch},
                           {"validation_loss", 2.0 / epoch},
                           {"validation_accuracy", 0.5},
                           {"lr", 0.001}});
  }
}

/// The GPU that a real worker would take, of those that Slurm shows it.
void tell_card(const Toy& toy) {
  std::vector<std::string> cards;
  boost::split(cards, std::string(std::getenv("CUDA_VISIBLE_DEVICES")), boost::is_any_of(","));
  toy.assignment.record({{"event", "card"},
                         {"node", std::getenv("SLURMD_NODENAME")},
                         {"visible", cards.size()},
                         {"cpus", toy.cpus},
                         {"card", cards[card_for(toy.world.local_rank(), cards.size())]}});
}

/// The variables that say which network to use.
void tell_network(const Toy& toy) {
  json event = {{"event", "network"}};
  for (const char* name : {"OMPI_MCA_btl_tcp_if_exclude", "NCCL_SOCKET_IFNAME", "NCCL_DEBUG", "LD_PRELOAD"})
    event[name] = variable(name);
  toy.assignment.record(event);
}

/// Every rank asks for a file before the last one writes it, and must find it at once when it is there.
void pass_file(const Toy& toy) {
  const fs::path asked = toy.folder / "new" / "folder" / toy.task.name, read = toy.folder / "read";
  if (exists_now(asked) || fs::exists(read)) throw std::logic_error("a file is there too early");
  toy.meet();
  for (const fs::path& path : {asked, read}) toy.last() ? write_unsynced(path, "content") : void();
  toy.meet();
  toy.assignment.record({{"event", "passed"}, {"plainly_seen", fs::exists(asked)}});
  if (!exists_now(asked) || read_file(read) != "content") throw std::logic_error("a file was overlooked");
}

void keep_others_waiting(const Toy& toy) {
  const int naps = toy.last() ? toy.task.seconds / 0.1 : 0;
  for (int nap = 0; nap < naps; ++nap) {
    std::this_thread::sleep_for(100ms);
    toy.assignment.progress(1.0 * nap / naps);
  }
}

const std::map<std::string, void (*)(const Toy&)> deeds = {
    {"steps", take_steps},
    {"collectives", check_collectives},
    {"timed sums", time_sums},
    {"epochs", record_epochs},
    {"tell card", tell_card},
    {"tell network", tell_network},
    {"pass a file", pass_file},
    {"dawdle", keep_others_waiting},
    {"diverge", [](const Toy&) { throw TaskFailure("the loss is not finite"); }},
    {"throw", [](const Toy& toy) { toy.last() ? throw std::runtime_error("out of cheese") : void(); }},
    {"die", [](const Toy&) { raise(SIGKILL); }},
    {"die once", [](const Toy& toy) { toy.strikes() && raise(SIGKILL); }},
    {"freeze once", [](const Toy& toy) { toy.strikes() && raise(SIGSTOP); }},
    {"hang once", [](const Toy& toy) { std::this_thread::sleep_for(toy.strikes() ? 1h : 0h); }},
};

int train(const fs::path& work_file) {
  World world([](std::string_view lines) { std::cerr << lines; });
  const int cpus = allowed_cpus().size();
  world.bind_cores();
  const json work = json::parse(read_file(work_file));
  const fs::path folder = work.at("folder").get<std::string>();
  std::vector<Task> tasks;
  for (const json& task : work.at("tasks")) {
    const std::string name = task.at("name");
    tasks.push_back({.name = name,
                     .seconds = task.value("seconds", 0.0),
                     .needs = task.value("needs", std::vector<int>()),
                     .width = task.value("width", 1),
                     .done = exists_now(folder / (name + ".done"))});
  }
  return world.run(tasks, {folder, work.at("frozen_seconds")}, [&](Assignment& assignment) {
    const Toy toy{world, assignment, tasks[assignment.task], folder, cpus};
    deeds.at(work["tasks"][assignment.task].value("does", "steps"))(toy);
    toy.meet();
    if (toy.last()) NewFile(folder / (toy.task.name + ".done")).commit_unsynced();
  });
}

}  // namespace
}  // namespace consilium::cluster

int main(int count, char** words) {
  return consilium::exit_status_of([&] { return consilium::cluster::train(words[count - 1]); });
}
