#include "trainer/worker/common_device.h"

#include <algorithm>
#include <sstream>

#include "cluster/agreement.h"
#include "cluster/events.h"

namespace consilium::trainer {

bool any_rank(const cluster::World& world, bool own) {
  return std::ranges::count(world.gather(own ? "yes" : ""), "yes") > 0;
}

Device common_device(const cluster::World& world, const Device& own, int threads) {
  const std::string kind = own.place.is_cuda() ? "cuda" : "cpu";
  const std::string lowest = own.precision(/*has_int8_layers=*/true);
  std::vector<cluster::Equipment> ranks;
  for (const std::string& text : world.gather(kind + " " + lowest + " " + cluster::host_name())) {
    cluster::Equipment& rank = ranks.emplace_back();
    std::string its_kind;
    std::istringstream(text) >> its_kind >> rank.precision >> rank.host;
    rank.gpu = its_kind == "cuda";
  }
  const std::string precision = cluster::common_precision(ranks);
  return precision == lowest ? own : open_device(kind, precision, threads, world.local_rank());
}

}  // namespace consilium::trainer
