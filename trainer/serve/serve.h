#pragma once

#include <string>
#include <vector>

namespace consilium::trainer {

/// `consilium-worker serve`: answers the launcher's requests (trainer/protocol/channel.h) until it hangs up,
/// and returns the exit status. `words` starts with the subcommand's name. Needs no MPI.
int serve(const std::vector<std::string>& words);

}  // namespace consilium::trainer
