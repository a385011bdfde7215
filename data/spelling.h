#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace consilium::data {

/// Without blanks at either end.
std::string trimmed(std::string_view text);

/// The parts between separators, trimmed.
std::vector<std::string> split_at(std::string_view text, char separator);

/// `text` with each byte that is not valid UTF-8 written as %XX.
std::string valid_text(std::string_view text);

/// Equal for spellings that differ only in case, or in blanks, hyphens and underscores between words, and
/// for 1 and 1.0.
std::string spelling_key(std::string_view name);

/// Whether a cell is blank or says so, as "NA" does.
bool is_missing(std::string_view cell);

/// A view such as "pa" as stores keep it.
std::string view_named(std::string_view name);

/// "train", "validation" or "test" for their usual spellings, such as "Val"; otherwise empty.
std::string split_named(std::string_view name);

/// For each of a set's classes, its position among a model's. One that the model lacks is an InputError that
/// shows the --map option.
std::vector<int> match_classes(std::span<const std::string> set, std::span<const std::string> model);

}  // namespace consilium::data
