#pragma once

#include <vector>

namespace consilium::cluster {

/// The CPUs that this thread may run on, with the hardware threads of one core next to each other.
std::vector<int> allowed_cpus();
/// Confines this thread, and those that it starts from now on.
void confine_to(const std::vector<int>& cpus);

/// The part of `cpus` for one of several ranks that were all given them. Parts are equal, so that a task
/// rounds alike on every rank. Empty if there are more ranks than CPUs.
std::vector<int> share_of(const std::vector<int>& cpus, int index, int ranks);

/// The GPU that a rank takes, of the `cards` that it sees: those of its node, or only its own.
inline int card_for(int local_rank, int cards) { return local_rank % cards; }

}  // namespace consilium::cluster
