#pragma once

#include <limits>
#include <vector>

#include "cluster/group.h"
#include "cluster/mpi/activity.h"

namespace consilium::cluster {

/// The group of the world's `ranks`, as seen by `own_rank` among them. Sends nothing.
/// A collective that waits more than `limit` seconds throws a TransportError.
Group make_group(std::vector<int> ranks, int own_rank, Activity& activity,
                 double limit = std::numeric_limits<double>::infinity());

}  // namespace consilium::cluster
