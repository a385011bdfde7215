#include "run/run_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <condition_variable>
#include <format>
#include <fstream>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/shared_files.h"
#include "cluster/events.h"

// On one node the kernel's lock decides, and it ends with its process. Between nodes it cannot be trusted:
// Lustre may keep locks local or have none, and NFS keeps those of a dead node. So the owner also touches the
// file regularly, and other nodes go by that.

namespace consilium::run {
namespace {

using namespace std::chrono_literals;

constexpr auto beat = 2s;
/// Without a beat for so long an owner is dead. One that still holds the kernel's lock gets longer.
constexpr auto dead_after = 20s, locked_dead_after = 300s;

struct Owner {
  std::string host, description;
  fs::file_time_type touched;
};

/// Opening the file anew makes NFS fetch its time. A file with no owner in it yet gives nothing.
std::optional<Owner> read_owner(const fs::path& path) {
  if (!exists_now(path)) return std::nullopt;
  std::ifstream file(path);
  Owner owner;
  std::error_code gone;
  owner.touched = fs::last_write_time(path, gone);
  if (gone || !std::getline(file, owner.host) || !std::getline(file, owner.description)) return std::nullopt;
  return owner;
}

auto silence_of(const Owner& owner) { return fs::file_time_type::clock::now() - owner.touched; }

enum class Kernel { free, held, unsupported };

/// `command` is F_OFD_SETLK to take a free lock, or F_OFD_GETLK only to look.
Kernel ask_kernel(const File& file, int command) {
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(file.descriptor(), command, &lock) != 0)
    return errno == EAGAIN || errno == EACCES ? Kernel::held : Kernel::unsupported;
  return command == F_OFD_GETLK && lock.l_type != F_UNLCK ? Kernel::held : Kernel::free;
}

bool kernel_decides(Kernel kernel, const std::optional<Owner>& owner) {
  return !owner || (kernel != Kernel::unsupported && owner->host == cluster::host_name());
}

/// Whether the owner is alive, judged at a glance.
bool seems_alive(Kernel kernel, const std::optional<Owner>& owner) {
  if (kernel_decides(kernel, owner)) return kernel == Kernel::held;
  return silence_of(*owner) < (kernel == Kernel::held ? locked_dead_after : dead_after);
}

/// Watches for a beat, which needs no agreement between the nodes' clocks.
bool beats(const fs::path& path, const Owner& owner) {
  const auto patience = silence_of(owner) > locked_dead_after ? 2 * beat : dead_after;
  for (auto waited = 0ms; waited < patience; waited += 250ms) {
    std::this_thread::sleep_for(250ms);
    const auto later = read_owner(path);
    if (!later || later->touched != owner.touched) return later.has_value();
  }
  return false;
}

bool still_named(const File& file) {
  struct stat opened{}, named{};
  return exists_now(file.path()) && fstat(file.descriptor(), &opened) == 0 &&
         stat(file.path().c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

File acquire(const fs::path& path) {
  for (int tries = 0;; ++tries) {
    File file(path, O_RDWR | O_CREAT);
    const Kernel kernel = ask_kernel(file, F_OFD_SETLK);
    const auto owner = read_owner(path);
    const bool taken = (kernel == Kernel::held && seems_alive(kernel, owner)) ||
                       (!kernel_decides(kernel, owner) && beats(path, *owner));
    if (taken && kernel_decides(kernel, owner) && tries < 10) {
      std::this_thread::sleep_for(50ms);  // A killed owner takes a moment to go.
    } else if (taken) {
      throw InputError(std::format("{} is in use by {}; wait for that, stop it, or choose another folder",
                                   path.parent_path().string(), owner ? owner->description : "another job"));
    } else if (kernel == Kernel::held) {
      fs::remove(path);
    } else if (still_named(file)) {
      return file;
    }
  }
}

File open_owned(const fs::path& folder) {
  try {
    fs::create_directories(folder);
    return acquire(folder / run_lock_name);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::no_space_on_device) throw;
    throw InputError(std::format("cannot write to {}: {}", folder.string(), error.code().message()));
  }
}

}  // namespace

struct RunLock::State {
  File file;
  std::jthread heart;
};

RunLock::RunLock(const fs::path& folder) : state_(std::make_unique<State>(open_owned(folder))) {
  const File& file = state_->file;
  const std::string job = variable("SLURM_JOB_ID");
  fs::resize_file(file.path(), 0);
  file.write_at(0, std::format("{0}\nprocess {1} on {0}{2}\n", cluster::host_name(), getpid(),
                               job.empty() ? "" : " (Slurm job " + job + ")"));
  file.sync();
  state_->heart = std::jthread([&file](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    // A beat that fails is made up for by the next.
    while (!std::condition_variable_any().wait_for(lock, stop, beat, [&] { return stop.stop_requested(); }))
      futimens(file.descriptor(), nullptr);
  });
}

RunLock::~RunLock() {
  if (still_named(state_->file)) unlink(state_->file.path().c_str());
}

bool is_owned(const fs::path& folder) {
  if (!exists_now(folder / run_lock_name)) return false;
  try {
    const File file(folder / run_lock_name, O_RDONLY);
    return seems_alive(ask_kernel(file, F_OFD_GETLK), read_owner(file.path()));
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace consilium::run
