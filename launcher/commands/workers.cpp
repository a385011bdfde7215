#include "launcher/commands/workers.h"
#include "inference/cases.h"
#include "launcher/launch/launch.h"

namespace consilium::launcher {

run::Workers own_workers() {
  return {workers_run_here(), allocated_workers, launch_workers, inference::grad_cam_cases};
}

}  // namespace consilium::launcher
