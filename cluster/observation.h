#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace consilium::cluster {

/// What a worker tells `consilium doctor` about one check. It goes by standard output, which needs neither
/// MPI nor the shared folder.
struct Observation {
  enum class State { begun, passed, failed };
  std::string check, host;
  int process = 0;
  State state = State::begun;
  std::string text;

  /// Tells the workers apart before they have ranks.
  std::string worker() const { return host + "-" + std::to_string(process); }
};

/// The file that the launcher puts into the folder under test. Each worker adds one named by worker().
inline constexpr const char* launchers_file = "launcher";

std::string line_of(const Observation& observation);
/// Nothing for any other line.
std::optional<Observation> observation_in(std::string_view line);

}  // namespace consilium::cluster
