#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/text/unicode.h"

namespace consilium::data {

/// Without blanks at either end.
std::string trimmed(std::string_view text);

/// The parts between separators, trimmed.
std::vector<std::string> split_at(std::string_view text, char separator);

/// Equal for spellings that folded() makes equal, for those that differ in blanks, hyphens and underscores
/// between words or in a closing full stop, for 1 and 1.0, and for 2.5 and 2,5.
std::string spelling_key(std::string_view name);
/// Its part that must never change, since stores hold hashes of it. Only ASCII letters lose their case.
std::string ascii_key(std::string_view name);

/// The position of `name` as it is written, or else of its first other spelling.
std::optional<size_t> find_spelling(std::span<const std::string> names, std::string_view name);

/// For each name, the one of its spellings with the most uses.
std::map<std::string, std::string> commonest_spellings(const std::map<std::string, int>& uses);

/// Whether a cell is blank or says so, as "NA" and a spreadsheet's "#REF!" do.
bool is_missing(std::string_view cell);

/// A cell that is one number, with a decimal point or comma. A DICOM age, such as "018M", gives years.
std::optional<double> number_in(std::string_view cell);

/// The ascii_key() of a patient's id, so that 007 is 7. None for a placeholder such as "anonymous" or "-".
std::optional<std::string> patient_key(std::string_view id);

/// A view such as "pa" as stores keep it.
std::string view_named(std::string_view name);

/// "train", "validation" or "test" for their usual spellings, such as "Val"; otherwise empty.
std::string split_named(std::string_view name);

/// For each of a set's classes, its position among a model's. One that the model lacks is an InputError that
/// shows the --map option.
std::vector<int> match_classes(std::span<const std::string> set, std::span<const std::string> model);

}  // namespace consilium::data
