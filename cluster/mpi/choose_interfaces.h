#pragma once

namespace consilium::cluster {

/// Call before MPI starts. Open MPI spreads TCP over all interfaces, and hangs or aborts on one that leads
/// nowhere. This leaves those out, unless the user or the site has chosen interfaces.
void choose_interfaces();

}  // namespace consilium::cluster
