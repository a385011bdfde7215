#include "data/text/pattern.h"

#include <boost/regex.hpp>

#include "base/error.h"

namespace consilium::data {

struct Pattern::Compiled {
  boost::regex expression;
};

Pattern::Pattern(const std::string& expression, const std::string& option) try
    : compiled_(std::make_shared<Compiled>(boost::regex(expression))) {
} catch (const boost::regex_error& error) {
  throw InputError(option + " '" + expression + "' is not a regular expression: " + error.what());
}

std::string Pattern::find(std::string_view text) const try {
  boost::cmatch match;
  if (!boost::regex_search(text.data(), text.data() + text.size(), match, compiled_->expression)) return "";
  if (match.size() == 1) return match.str();
  std::string found;
  for (int group = 1; group < match.size(); ++group)
    if (match[group].matched) found += (found.empty() ? "" : "/") + match.str(group);
  return found;
} catch (const std::runtime_error&) {
  throw InputError("the pattern '" + compiled_->expression.str() + "' takes too long; write a simpler one");
}

bool Pattern::matches(std::string_view text) const {
  boost::cmatch match;
  return boost::regex_match(text.data(), text.data() + text.size(), match, compiled_->expression);
}

}  // namespace consilium::data
