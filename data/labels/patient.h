#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/labels/entry.h"

namespace consilium::data {

/// What a store keeps of a patient's id, which means nothing outside its source. Empty for a blank id and for
/// a placeholder such as "anonymous".
std::string patient_hash(std::string_view source, std::string_view id);

/// Gives each entry that has no patient yet the one that its id names. `pattern` is a regular expression
/// whose groups, or else whose whole match, are the patient. Without it, a name such as "patient12" counts,
/// and so does a small folder with a name such as "P012". The pattern "none" finds no patient.
void patients_from_paths(std::vector<Entry>& entries, const std::string& pattern);

}  // namespace consilium::data
