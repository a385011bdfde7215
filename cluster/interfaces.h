#pragma once

#include <string>
#include <vector>

namespace consilium::cluster {

/// This host's network interfaces with an address that no other host can reach: the bridges of Docker,
/// libvirt and their kin, dummies, and the link to a management board. Empty if it has no other interface.
std::vector<std::string> host_only_interfaces();

}  // namespace consilium::cluster
