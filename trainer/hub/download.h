#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"

namespace consilium::trainer {

/// Called during a download, first with no bytes done. `total` is 0 while unknown. May be empty.
using DownloadProgress = std::function<void(const std::string& url, int64_t done, int64_t total)>;

/// One response's headers, with names in lower case.
using Headers = std::map<std::string, std::string>;

/// Appends the content of `url` to `file`, and returns the headers of each response, redirections included.
/// No other host gets `token`. Throws a std::runtime_error with the cause.
std::vector<Headers> download(const std::string& url, const std::string& token, NewFile& file,
                              const DownloadProgress& progress);

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// The value of the first of these environment variables that is not empty.
std::string first_variable(std::initializer_list<const char*> names);

}  // namespace consilium::trainer
