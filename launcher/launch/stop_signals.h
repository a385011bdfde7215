#pragma once

namespace consilium::launcher {

inline constexpr const char* how_to_resume = "stopped; run the same command again to resume\n";

/// Makes a stop signal end the program at once, with `cluster::stopped_status`. That loses nothing, since
/// files appear whole or not at all.
void exit_on_stop_signals();

/// While one lives, stop signals are only counted, so that the workers can checkpoint first.
class DeferredStop {
 public:
  DeferredStop();
  DeferredStop(const DeferredStop&) = delete;
  DeferredStop& operator=(const DeferredStop&) = delete;
  ~DeferredStop();

  bool requested() const;
  /// Ctrl-C was pressed three times.
  bool insisted() const;
};

}  // namespace consilium::launcher
