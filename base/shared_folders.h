#pragma once

#include <vector>

#include "base/files.h"

/// Folders that other hosts write to as well. A host may list a name there and still remember it as absent.
namespace consilium {

/// All files and folders below `folder`, each looked up afresh. It follows no link below `folder`, and passes
/// over what is gone or cannot be read.
std::vector<fs::path> everything_under(const fs::path& folder);

/// fs::remove_all, also of what this host remembers as absent.
void remove_shared_folder(const fs::path& folder);

}  // namespace consilium
