#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace consilium::data {

/// A regular expression that picks a part out of a name. Safe from several threads.
class Pattern {
 public:
  /// Text that is no regular expression is an InputError, which names `option` as where it came from.
  explicit Pattern(const std::string& expression, const std::string& option = "the pattern");

  /// The groups of its first match, joined by slashes, or the whole match if it has no groups. Empty if there
  /// is no match.
  std::string find(std::string_view text) const;
  /// Whether all of the text matches.
  bool matches(std::string_view text) const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace consilium::data
