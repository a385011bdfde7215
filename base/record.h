#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "base/files.h"

namespace consilium {

/// A kind of stored JSON object, and the one version of it that this program reads and writes.
struct RecordFormat {
  const char* kind;  ///< Also its key in a safetensors file's metadata.
  int version;
};

/// `fields` with the format's version, as text.
std::string record_text(const RecordFormat& format, nlohmann::json fields);

/// Passes `read` the fields of such a text. Another version, a damaged text, or a field that `read` does not
/// find is an InputError that names `path`.
void read_record(const RecordFormat& format, std::string_view text, const fs::path& path,
                 const std::function<void(const nlohmann::json&)>& read);

}  // namespace consilium
