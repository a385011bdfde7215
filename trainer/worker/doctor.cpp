#include <ATen/ops/full.h>
#include <ATen/ops/mm.h>
#include <unistd.h>

#include <iostream>

#include "base/shared_files.h"
#include "cluster/events.h"
#include "cluster/observation.h"
#include "trainer/engine/replicas.h"
#include "trainer/worker/common_device.h"
#include "trainer/worker/subcommands.h"

namespace consilium::trainer {
namespace {

using cluster::Observation;

Observation observation_of(const std::string& check) { return {check, cluster::host_name(), getpid()}; }

/// Says that the check begins, so that the launcher can tell where a worker hangs. Returns whether it passed.
bool observe(const std::string& check, const std::function<std::string()>& body) {
  Observation observation = observation_of(check);
  std::cout << line_of(observation) << std::flush;
  observation.state = Observation::State::failed;
  try {
    observation.text = body();
    observation.state = Observation::State::passed;
  } catch (const c10::Error& error) {
    observation.text = error.what_without_backtrace();
  } catch (const std::exception& error) {
    observation.text = error.what();
  }
  std::cout << line_of(observation) << std::flush;
  return observation.state == Observation::State::passed;
}

std::string use_folder(const fs::path& folder) {
  if (!exists_now(folder / cluster::launchers_file))
    throw std::runtime_error("a file that the launcher wrote there is not seen");
  write_file(folder / observation_of("").worker(), "");
  return "read and written";
}

std::string open_weights(const std::vector<std::string>& files) {
  for (const std::string& file : files) const MappedFile opened(file);
  return "readable";
}

bool all_equal(const at::Tensor& values, float expected) { return values.eq(expected).all().item<bool>(); }

std::string multiply_on(const Device& device) {
  constexpr int side = 64;
  const at::Tensor ones = at::full({side, side}, 1, device.options());
  if (!all_equal(at::mm(ones, ones), side)) throw std::runtime_error("a matrix product came out wrong");
  return device.name() + " in " + device.precision();
}

std::string sum_over(const cluster::World& world, const Device& device) {
  if (any_rank(world, device.is_slice)) return "none are made between MIG slices";
  const auto replicas = connect_replicas(world.everyone(), device);
  if (!replicas) return "none are needed";
  const at::Tensor values = at::full({1 << 20}, world.rank() + 1, device.floats());
  replicas->sum(values);
  const int expected = world.size() * (world.size() + 1) / 2;
  if (!all_equal(values, expected)) throw std::runtime_error("a sum came out wrong");
  return device.place.is_cuda() ? "right over NCCL" : "right over MPI";
}

}  // namespace

int doctor(const fs::path& folder, const std::string& device, const std::string& precision,
           const std::vector<std::string>& weights) {
  // A rank that exits with an error has the others killed before they can speak, so the status is always 0.
  observe("folder", [&] { return use_folder(folder); });
  observe("weights", [&] { return open_weights(weights); });
  std::optional<cluster::World> world;
  const auto start = [&] { return world.emplace(print_note).size() > 1 ? "every pair talks" : "not needed"; };
  if (!observe("mpi", start)) return 0;

  Device opened;
  const bool works = observe("device", [&] {
    opened = open_device(device, precision, 1, world->local_rank());
    return multiply_on(opened);
  });
  if (any_rank(*world, !works)) return 0;
  observe("sums", [&] { return sum_over(*world, common_device(*world, opened, 1)); });
  return 0;
}

}  // namespace consilium::trainer
