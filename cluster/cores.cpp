#include "cluster/cores.h"

#include <sched.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <system_error>

namespace consilium::cluster {
namespace {

int first_sibling(int cpu) {
  std::ifstream siblings(std::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu));
  int first = 0;
  return siblings >> first ? first : cpu;
}

}  // namespace

std::vector<int> allowed_cpus() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot read the allowed CPUs");
  std::vector<std::pair<int, int>> by_core;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) by_core.emplace_back(first_sibling(cpu), cpu);
  }
  std::ranges::sort(by_core);
  std::vector<int> cpus(by_core.size());
  std::ranges::transform(by_core, cpus.begin(), &std::pair<int, int>::second);
  return cpus;
}

void confine_to(const std::vector<int>& cpus) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  if (sched_setaffinity(0, sizeof mask, &mask) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot bind the worker to its CPUs");
}

std::vector<int> share_of(const std::vector<int>& cpus, int index, int ranks) {
  const size_t each = cpus.size() / ranks;
  return {cpus.begin() + index * each, cpus.begin() + (index + 1) * each};
}

}  // namespace consilium::cluster
