#include "launcher/commands/workers.h"
#include "inference/cases.h"
#include "launcher/launch/launch.h"

namespace consilium::launcher {

run::Workers own_workers() {
  const Site site = find_site();
  return {site.is_this_machine(), std::bind_front(allocated_workers, site),
          std::bind_front(launch_workers, site), inference::grad_cam_cases};
}

}  // namespace consilium::launcher
