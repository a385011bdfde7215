#include "data/text/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <boost/locale/utf.hpp>
#include <format>
#include <stdexcept>
#include <utility>

namespace consilium::data {
namespace {

// Bytes that are not UTF-8 pass unchanged.
std::string normalised(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  std::string result;
  icu::StringByteSink sink(&result);
  if (const icu::Normalizer2* normaliser = form(status))
    normaliser->normalizeUTF8(0, text, sink, nullptr, status);
  if (U_FAILURE(status)) throw std::runtime_error(std::format("ICU failed with {}", u_errorName(status)));
  return result;
}

}  // namespace

std::string valid_text(std::string_view text) {
  namespace utf = boost::locale::utf;
  std::string valid;
  for (auto at = text.begin(); at != text.end();) {
    auto next = at;
    const utf::code_point letter = utf::utf_traits<char>::decode(next, text.end());
    if (letter == utf::illegal || letter == utf::incomplete || letter == 0)
      valid += std::format("%{:02X}", static_cast<uint8_t>(*at++));
    else
      valid.append(std::exchange(at, next), next);
  }
  return valid;
}

std::string composed(std::string_view text) { return normalised(text, icu::Normalizer2::getNFCInstance); }

std::string folded(std::string_view text) {
  return normalised(text, icu::Normalizer2::getNFKCCasefoldInstance);
}

}  // namespace consilium::data
