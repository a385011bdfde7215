#pragma once

#include "base/temporary_folder.h"
#include "launcher/launch/loopback_library.h"
#include "launcher/launch/placement.h"
#include "launcher/launch/site.h"

namespace consilium::launcher {

/// The command that runs `consilium-worker ARGUMENTS` on so many workers. It works while this object lives.
class WorkerCommand {
 public:
  /// `folder`, which no other living launcher uses, names the Slurm step and MPI's files.
  WorkerCommand(const Site& site, int workers, const fs::path& folder, std::vector<std::string> arguments);

  Starter starter() const { return starter_; }
  const Invocation& invocation() const { return invocation_; }

 private:
  Starter starter_;
  std::optional<TemporaryFolder> mpi_folder_;
  std::optional<LoopbackLibrary> loopback_;
  Invocation invocation_;
};

}  // namespace consilium::launcher
