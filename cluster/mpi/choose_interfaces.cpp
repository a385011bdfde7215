#include "cluster/mpi/choose_interfaces.h"

#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "base/process.h"
#include "cluster/interfaces.h"

namespace consilium::cluster {
namespace {

constexpr const char* excluded_by_default = "127.0.0.1/8,sppp";

/// Empty if this MPI has no such setting.
std::string text_setting(const char* name) {
  int index = 0, size = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
      MPI_T_cvar_handle_alloc(index, nullptr, &handle, &size) != MPI_SUCCESS)
    return "";
  std::string text(size + 1, '\0');
  return MPI_T_cvar_read(handle, text.data()) == MPI_SUCCESS ? text.substr(0, text.find('\0')) : "";
}

/// Only Open MPI knows which of its many files may hold the choice. A child asks it, since a process that has
/// read the settings can no longer change them, and crashes in MPI_Init if it has closed them.
bool interfaces_are_default() {
  const pid_t child = fork();
  if (child == 0) {
    int granted = 0;
    const bool untouched = MPI_T_init_thread(MPI_THREAD_SINGLE, &granted) == MPI_SUCCESS &&
                           text_setting("btl_tcp_if_include").empty() &&
                           text_setting("btl_tcp_if_exclude") == excluded_by_default;
    _exit(untouched ? 0 : 1);
  }
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) != child)
    throw std::system_error(errno, std::generic_category(), "cannot read MPI's settings");
  return status == 0;
}

}  // namespace

void choose_interfaces() {
  constexpr const char* exclude = "OMPI_MCA_btl_tcp_if_exclude";
  if (!variable("OMPI_MCA_btl_tcp_if_include").empty() || !variable(exclude).empty()) return;
  const std::vector<std::string> useless = host_only_interfaces();
  if (useless.empty() || !interfaces_are_default()) return;
  std::string list = excluded_by_default;
  for (const std::string& name : useless) list += "," + name;
  if (setenv(exclude, list.c_str(), 1) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot choose MPI's interfaces");
}

}  // namespace consilium::cluster
