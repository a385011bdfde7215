#include "launcher/launch/site.h"

namespace consilium::launcher {

Site find_site() {
  Site site{.environment = child_environment()};
  site.allocation = allocation_in(site.environment);
  const bool wants_srun = value_in(site.environment, "CONSILIUM_LAUNCHER") == "srun";
  if (site.allocation && (!site.is_this_machine() || wants_srun))
    site.gpu_nodes = gpu_nodes(*site.allocation);
  return site;
}

std::optional<int> allocated_workers(const Site& site, bool on_gpus) {
  const auto& allocation = site.allocation;
  if (allocation && allocation->tasks > allocation->nodes) return allocation->tasks;
  if (site.is_this_machine()) return std::nullopt;
  return on_gpus && !site.gpu_nodes.empty() ? site.gpu_nodes.size() : allocation->tasks;
}

}  // namespace consilium::launcher
