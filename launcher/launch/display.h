#pragma once

#include <set>
#include <string>

#include "cluster/events.h"
#include "cluster/progress.h"

namespace consilium::launcher {

/// Shows one start of the workers on standard error: bars on a terminal, plain lines in a log.
class Display {
 public:
  /// Events already in the folder are not shown.
  explicit Display(const fs::path& folder);
  Display(const Display&) = delete;
  Display& operator=(const Display&) = delete;
  ~Display();

  /// Shows the new events too.
  void update(const cluster::Progress& progress);
  /// Passes on what the workers printed. It leaves out an error that another rank has given already, and what
  /// mpirun and srun say about exit statuses and signals, which the launcher explains itself.
  void relay(std::string_view output);
  void say(const std::string& line);

 private:
  void relay_line(const std::string& line);
  /// Prints `text` in place of the bars.
  void print(const std::string& text);

  cluster::EventReader events_;
  bool terminal_;
  size_t drawn_ = 0;  ///< Lines of bars.
  double summarised_ = 0;
  std::string partial_line_, notice_;
  std::set<std::string> errors_;
};

}  // namespace consilium::launcher
