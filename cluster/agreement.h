#pragma once

#include <string>
#include <vector>

namespace consilium::cluster {

/// What one rank would compute on, left to itself.
struct Equipment {
  std::string host;
  bool gpu = false;
  std::string precision;
};

/// The precision of all ranks, so that no result depends on where its task runs: the highest of theirs.
/// A GPU on some and none on others is an error that names the hosts.
std::string common_precision(const std::vector<Equipment>& ranks);

}  // namespace consilium::cluster
