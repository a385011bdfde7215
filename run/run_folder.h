#pragma once

#include <optional>

#include "base/files.h"
#include "run/run_lock.h"

namespace consilium::run {

/// An empty file by which a run folder is known, finished or not.
inline constexpr const char* run_marker = ".consilium-run";

/// Whether the folder is a run, finished or not, or a bundle.
bool holds_run(const fs::path& folder);

/// For the -o of a command that fills a folder: a file in its place is an InputError.
void check_output_folder(const fs::path& folder);

/// A folder that holds other things and is no run folder is an InputError.
void check_run_folder(const fs::path& folder);

/// Makes a folder a run folder, and owns it. If nothing was put into it, it is left as it was found.
class RunFolder {
 public:
  explicit RunFolder(const fs::path& folder);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

 private:
  fs::path folder_;
  bool existed_;
  std::optional<RunLock> lock_;
};

/// The folder for a run's caches and checkpoints: one of its own in `scratch` or, if that is empty, in the
/// run.
fs::path scratch_folder(const fs::path& run, const fs::path& scratch);

}  // namespace consilium::run
