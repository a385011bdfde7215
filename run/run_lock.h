#pragma once

#include <memory>

#include "base/files.h"

namespace consilium::run {

/// Makes this process the one owner of a run folder, on any node, for as long as the object lives.
/// Creates the folder, and in it the file `run_lock_name`, which goes away with the object.
/// A folder with a living owner is an InputError that names the owner. A dead owner's lock is taken over.
class RunLock {
 public:
  explicit RunLock(const fs::path& folder);
  RunLock(const RunLock&) = delete;
  RunLock& operator=(const RunLock&) = delete;
  ~RunLock();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

inline constexpr const char* run_lock_name = ".lock";

/// Whether a living process owns the folder. Does not wait, and disturbs no owner.
bool is_owned(const fs::path& folder);

}  // namespace consilium::run
