#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/log.h"

namespace consilium::network {

/// Called during a download, first with no bytes done. `total` is 0 while unknown. May be empty.
using DownloadProgress = std::function<void(const std::string& url, int64_t done, int64_t total)>;

/// One response's headers, with names in lower case.
using Headers = std::map<std::string, std::string>;

struct Remote {
  std::string url;
  std::string token;  ///< Goes to the host of `url` alone.
  int retries = 0;    ///< In a row without progress, after a busy server or a broken transfer.
  Log log;            ///< Hears of each. May be empty.
};

/// The server has no such file.
struct NotFound : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Both follow redirections, and throw a std::runtime_error with the cause.

/// The headers of each response to a HEAD request.
std::vector<Headers> fetch_headers(const Remote& remote);

/// Saves the file at `path` if its SHA-256 starts with the hexadecimal digits `checksum`. A broken transfer
/// goes on where it ended.
void download(const Remote& remote, std::string_view checksum, const fs::path& path,
              const DownloadProgress& progress);

/// The value of the first of these environment variables that is not empty.
std::string first_variable(std::initializer_list<const char*> names);

}  // namespace consilium::network
