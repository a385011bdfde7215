#include "study/class_names.h"

#include <algorithm>
#include <format>
#include <functional>
#include <regex>
#include <set>
#include <vector>

#include "base/error.h"
#include "data/text/unicode.h"

namespace consilium::study {
namespace {

using Words = std::set<std::string>;

/// Patterns on lower-case words parted by single blanks, and the word that each means.
constexpr std::pair<const char*, const char*> synonyms[] = {
    {R"(\b(covid|sars ?cov 2|(2019 )?n ?cov|corona ?(virus)?)( 19)?\b)", " covid "},
    {R"(\b(healthy|no ?findings?)\b)", " normal "},
    {R"(\b(non|not|no|without|negative|neg)\b|\bnon(?=covid|pneumonia))", " not "},
};

Words words_of(const std::string& name) {
  // A word also ends where a small letter meets a capital, or a letter a digit.
  std::string text = std::regex_replace(name, std::regex("[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])"), "$& ");
  text = std::regex_replace(text, std::regex("[[:punct:][:space:]]+"), " ");
  text = data::folded(text);
  text = std::regex_replace(text, std::regex(R"(\bco v)"), "cov");
  for (const auto& [pattern, word] : synonyms) text = std::regex_replace(text, std::regex(pattern), word);
  const std::regex word("[^ ]+");
  return {std::sregex_token_iterator(text.begin(), text.end(), word), std::sregex_token_iterator()};
}

std::vector<int> matching(std::span<const std::string> classes,
                          const std::function<bool(const std::string&)>& fits) {
  std::vector<int> found;
  for (int c = 0; c < std::ssize(classes); ++c) {
    if (fits(classes[c])) found.push_back(c);
  }
  return found;
}

}  // namespace

int find_class(const std::string& wanted, std::span<const std::string> classes, const std::string& key) {
  std::vector<int> found = matching(classes, [&](const std::string& name) { return name == wanted; });
  if (!found.empty()) return found.front();
  const Words sought = words_of(wanted);
  found = matching(classes, [&](const std::string& name) { return words_of(name) == sought; });
  if (found.empty() && !sought.empty()) {
    found = matching(classes, [&](const std::string& name) {
      const Words words = words_of(name);
      // "non-COVID pneumonia" is a pneumonia: the negation there is of the other word.
      const bool negates_other = words.contains("covid") && !sought.contains("covid");
      const bool negated = words.contains("not") && !sought.contains("not") && !negates_other;
      return std::ranges::includes(words, sought) && !negated;
    });
  }
  if (found.size() == 1) return found.front();

  std::string names;
  for (const std::string& name : classes) names += (names.empty() ? "'" : ", '") + name + "'";
  throw InputError(
      std::format("{} is '{}', which fits {} of the classes {}. "
                  "Name one with --set {}=CLASS, or merge classes with --map FROM=TO",
                  key, wanted, found.empty() ? "none" : "several", names, key));
}

}  // namespace consilium::study
