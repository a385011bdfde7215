#pragma once

#include <string>
#include <vector>

#include "study/document.h"

namespace consilium::study {

/// All that a study states: its file, the studies that it includes, and then `overrides` (KEY=VALUE).
/// Every key is known and spelled out, and every path absolute. Adds to `notes` where members' own values
/// keep an override from them.
Table read_document(const std::string& file_or_name, const std::vector<std::string>& overrides,
                    std::vector<std::string>& notes);

}  // namespace consilium::study
