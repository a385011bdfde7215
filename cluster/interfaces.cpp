#include "cluster/interfaces.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <system_error>

#include "base/files.h"

namespace consilium::cluster {
namespace {

std::string driver_of(const std::string& interface) {
  ethtool_drvinfo answer{.cmd = ETHTOOL_GDRVINFO};
  ifreq request{};
  interface.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_data = reinterpret_cast<char*>(&answer);
  const int any = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool known = ioctl(any, SIOCETHTOOL, &request) == 0;
  close(any);
  return known ? answer.driver : "";
}

/// Whether it is a network card, or lies on one as a bridge, bond or VLAN does.
bool has_hardware(const fs::path& interface) {
  std::error_code ignored;
  return fs::exists(interface / "device", ignored) ||
         std::ranges::any_of(
             fs::directory_iterator(interface, ignored), [](const fs::directory_entry& entry) {
               return entry.path().filename().string().starts_with("lower_") && has_hardware(entry.path());
             });
}

bool leads_away(const std::string& interface, const sockaddr_in& address) {
  constexpr uint32_t link_local = 169 << 8 | 254;
  if (ntohl(address.sin_addr.s_addr) >> 16 == link_local) return false;
  const std::string driver = driver_of(interface);
  return (driver != "bridge" && driver != "dummy") || has_hardware("/sys/class/net/" + interface);
}

}  // namespace

std::vector<std::string> host_only_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::map<std::string, bool> useful;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
    if ((entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    useful[entry->ifa_name] |= leads_away(entry->ifa_name, *reinterpret_cast<sockaddr_in*>(entry->ifa_addr));
  }
  std::vector<std::string> names;
  for (const auto& [name, is_useful] : useful) {
    if (!is_useful) names.push_back(name);
  }
  if (names.size() == useful.size()) names.clear();
  return names;
}

}  // namespace consilium::cluster
