#include "base/record.h"

#include <format>
#include <nlohmann/json.hpp>

#include "base/damaged.h"

namespace consilium {

std::string record_text(const RecordFormat& format, nlohmann::json fields) {
  fields["format"] = format.version;
  return fields.dump();
}

void read_record(const RecordFormat& format, std::string_view text, const fs::path& path,
                 const std::function<void(const nlohmann::json&)>& read) {
  try {
    const nlohmann::json fields = nlohmann::json::parse(text);
    const int version = fields.at("format");
    if (version != format.version)
      throw InputError(std::format(
          "it has format {}, and this program reads {}; use the version of Consilium that wrote it", version,
          format.version));
    read(fields);
  } catch (const nlohmann::json::exception&) {
    throw Damaged(std::format("cannot read {}: it has no sound {} record", path.string(), format.kind));
  } catch (const InputError& error) {
    throw InputError("cannot read " + path.string() + ": " + error.what());
  }
}

}  // namespace consilium
