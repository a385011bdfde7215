// A library that is preloaded into mpirun. It turns every address that a socket is bound to into loopback.

#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  sockaddr_storage local{};
  if (address == nullptr || size > sizeof local) return syscall(SYS_bind, socket, address, size);
  std::memcpy(&local, address, size);
  if (local.ss_family == AF_INET)
    reinterpret_cast<sockaddr_in&>(local).sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (local.ss_family == AF_INET6) reinterpret_cast<sockaddr_in6&>(local).sin6_addr = in6addr_loopback;
  return syscall(SYS_bind, socket, &local, size);
}
