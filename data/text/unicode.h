#pragma once

#include <string>
#include <string_view>

namespace consilium::data {

/// `text` with each byte that is not valid UTF-8 written as %XX.
std::string valid_text(std::string_view text);

/// With each letter and its accents as one character (NFC). macOS names files the other way.
std::string composed(std::string_view text);

/// Equal for texts that differ only in letter case, in how accents are encoded, or in the width of letters
/// and blanks (NFKC with case folding).
std::string folded(std::string_view text);

}  // namespace consilium::data
