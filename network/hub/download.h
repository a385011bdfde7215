#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::network {

/// Called during a download, first with no bytes done. `total` is 0 while unknown. May be empty.
using DownloadProgress = std::function<void(const std::string& url, int64_t done, int64_t total)>;

/// One response's headers, with names in lower case.
using Headers = std::map<std::string, std::string>;

// Both follow redirections, give `token` to no other host, and throw a std::runtime_error with the cause.

/// The headers of each response to a HEAD request.
std::vector<Headers> fetch_headers(const std::string& url, const std::string& token);

/// Saves `url` at `path` if its SHA-256 starts with the hexadecimal digits `checksum`.
void download(const std::string& url, const std::string& token, std::string_view checksum,
              const fs::path& path, const DownloadProgress& progress);

/// The value of the first of these environment variables that is not empty.
std::string first_variable(std::initializer_list<const char*> names);

}  // namespace consilium::network
