#pragma once

#include <string>
#include <string_view>

#include "data/labels/entry.h"

namespace consilium::data {

/// What a store keeps of a patient's id, which means nothing outside its source. Empty for a blank id and for
/// a placeholder such as "anonymous".
std::string patient_hash(std::string_view source, std::string_view id);

/// Gives each entry the patient that its table, its DICOM tags and its path name, and notes the rules that
/// did. Images that share an id by any rule, at whichever site, get one patient. An id that nearly all images
/// have is none.
///
/// `pattern` is a regular expression whose groups, or else whose whole match, are the patient in a path.
/// Without it, patient_rules.h reads the paths; "none" reads nothing there.
void settle_patients(Intake& intake, const std::string& pattern);

}  // namespace consilium::data
