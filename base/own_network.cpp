#include "base/own_network.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <format>

namespace consilium {
namespace {

// The descriptors in this file close at the exec or exit that follows.

bool put(const char* path, std::string_view text) {
  return write(open(path, O_WRONLY | O_CLOEXEC), text.data(), text.size()) == text.size();
}

bool raise_loopback() {
  ifreq loopback{};
  std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ);
  loopback.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
  return ioctl(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), SIOCSIFFLAGS, &loopback) == 0;
}

}  // namespace

OwnNetwork::OwnNetwork(bool wanted)
    : usable_(wanted),
      user_map_(std::format("{0} {0} 1", geteuid())),
      group_map_(std::format("{0} {0} 1", getegid())) {
  if (!wanted) return;
  // Some systems grant the namespace and then refuse to set it up, and there is no way back out.
  const pid_t trial = fork();
  if (trial == 0) _exit(enter() ? 0 : 1);
  int status = 1;
  usable_ = trial > 0 && waitpid(trial, &status, 0) == trial && status == 0;
}

bool OwnNetwork::enter() const {
  if (!usable_) return true;
  // In a user namespace root would lose its right to other users' files.
  if (geteuid() == 0) return unshare(CLONE_NEWNET) == 0 && raise_loopback();
  return unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && put("/proc/self/setgroups", "deny") &&
         put("/proc/self/uid_map", user_map_) && put("/proc/self/gid_map", group_map_) && raise_loopback();
}

}  // namespace consilium
