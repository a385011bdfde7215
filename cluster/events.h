#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/files.h"
#include "cluster/outcome.h"

namespace consilium::cluster {

/// Seconds since 1970.
double wall_time();
std::string host_name();

/// Appends to a folder's events.jsonl. One writer at a time, since appending is not atomic on NFS.
class EventLog {
 public:
  /// Drops a last line that a kill or a full disk cut short.
  explicit EventLog(const fs::path& folder);
  /// Adds the key "time".
  void write(nlohmann::json event);

 private:
  File file_;
  uint64_t size_;
};

/// Follows a folder's events.jsonl, which need not exist yet.
class EventReader {
 public:
  explicit EventReader(const fs::path& folder);
  /// The whole lines added since the last call. Damaged ones are left out. A newer format is an InputError.
  std::vector<nlohmann::json> read();

 private:
  fs::path path_;
  uint64_t offset_ = 0;
};

/// One worker's time on one task.
struct Span {
  std::string task, host;
  int rank = 0;
  /// Seconds since the first start of the workers, without the pauses between starts.
  double begin = 0, end = 0;
  Outcome outcome = Outcome::lost;
};

/// What ran where and when, over all starts. Empty for a folder without events.
std::vector<Span> read_timeline(const fs::path& folder);

inline constexpr int events_format = 1;

}  // namespace consilium::cluster
