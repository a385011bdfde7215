#pragma once

#include <string>

#include "study/document.h"

namespace consilium::study {

/// Text that is no TOML is an InputError that names `source` and the line.
Table parse_toml(const std::string& text, const std::string& source);

/// The VALUE of `--set KEY=VALUE`: TOML where it is that, and otherwise text or a list of texts, since a
/// shell takes quotes away.
Value parse_setting(const std::string& text, const std::string& origin);

std::string to_toml(const Value& value);
/// A line for each entry, below `[header]` unless that is empty.
std::string to_toml(const std::string& header, const Table& table);

}  // namespace consilium::study
