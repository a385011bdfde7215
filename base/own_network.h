#pragma once

#include <string>

namespace consilium {

/// A network namespace with nothing but loopback, for a child process. mpirun listens on every interface and
/// has no setting against that, so on one machine it runs inside one.
class OwnNetwork {
 public:
  /// If `wanted`, finds out whether the system allows it.
  explicit OwnNetwork(bool wanted);

  /// Call between fork and exec. Does nothing if it is unwanted or not allowed. False if it failed.
  bool enter() const;

 private:
  bool usable_;
  std::string user_map_, group_map_;
};

}  // namespace consilium
