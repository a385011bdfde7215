#include "run/run_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <system_error>

#include "base/digest.h"
#include "base/error.h"
#include "base/shared_files.h"
#include "base/writable.h"
#include "run/manifest.h"

namespace consilium::run {
namespace {

/// Hidden files, and the log that Slurm opens before a job starts, are not a user's work.
bool holds_nothing(const fs::path& folder) {
  return std::ranges::all_of(fs::directory_iterator(folder), [](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    return (name.starts_with('.') && !entry.is_directory()) || name == "lost+found" ||
           (name.starts_with("slurm-") && name.ends_with(".out"));
  });
}

}  // namespace

bool holds_run(const fs::path& folder) {
  return exists_now(folder / run_marker) || exists_now(folder / manifest_file);
}

void check_output_folder(const fs::path& folder) {
  if (fs::exists(folder) && !fs::is_directory(folder)) throw InputError(folder.string() + " is not a folder");
  check_writable_folder(folder);
}

void check_run_folder(const fs::path& folder) {
  if (!exists_now(folder) || exists_now(folder / run_marker)) return;
  if (!fs::is_directory(folder)) throw InputError(folder.string() + " is a file; -o takes a folder");
  // A copy made with `cp RUN/*` lacks the marker.
  if (holds_nothing(folder) || (fs::is_directory(folder / "fits") && fs::exists(folder / "study.toml")))
    return;
  throw InputError(folder.string() +
                   " holds other files and is no run folder; give -o a new or empty folder");
}

RunFolder::RunFolder(const fs::path& folder) : folder_(folder), existed_(fs::exists(folder)) {
  check_run_folder(folder);
  check_writable_folder(folder);
  fs::create_directories(folder);
  const File marker(folder / run_marker, O_WRONLY | O_CREAT);
  lock_.emplace(folder);
}

RunFolder::~RunFolder() {
  lock_.reset();
  std::error_code ignored;
  if (std::distance(fs::directory_iterator(folder_, ignored), {}) != 1) return;
  fs::remove(folder_ / run_marker, ignored);
  if (!existed_) fs::remove(folder_, ignored);
}

fs::path scratch_folder(const fs::path& run, const fs::path& scratch) {
  if (scratch.empty()) return run / "consilium-scratch";
  return fs::absolute(scratch) / ("consilium-scratch-" + digest(run.string()).substr(0, 12));
}

}  // namespace consilium::run
