#pragma once

#include <string>
#include <vector>

#include "launcher/study/document.h"

namespace consilium::launcher {

/// All that a study states: its file, the studies that it includes, and then `overrides` (KEY=VALUE).
/// Every key is known and spelled out, and every path absolute. Adds to `notes` where members' own values
/// keep an override from them.
Table read_document(const std::string& file_or_name, const std::vector<std::string>& overrides,
                    std::vector<std::string>& notes);

/// The entries that study_keys() reads.
Table study_table(const Table& document);

/// The document as a study file, with every default. Members inherit theirs from [train].
std::string filled_in(const Table& document);

}  // namespace consilium::launcher
