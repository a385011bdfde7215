#pragma once

#include <string>

#include "base/files.h"
#include "study/document.h"

// Which tables a study file has, and which keys belong in each.
namespace consilium::study {

/// The table with keys of its own that `key` lies in, such as "member.deep". Empty for the study's keys.
std::string table_of(const std::string& key);

/// spell_out() for an entry anywhere in a document.
Table settled(const Setting& entry, const fs::path& folder);

/// The entries that study_keys() reads.
Table study_table(const Table& document);

/// The document as a study file, with every default. Members inherit theirs from [train], but for
/// the keys `left_open`.
std::string filled_in(const Table& document, const std::vector<std::string>& left_open);

}  // namespace consilium::study
