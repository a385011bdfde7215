#include "base/error.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <numeric>
#include <utility>
#include <vector>

namespace consilium {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best =
          std::min({row[j] + 1, row[j - 1] + 1,
                    diagonal + (std::tolower(letter) != std::tolower(static_cast<unsigned char>(b[j - 1])))});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

}  // namespace

int exit_status_of(const std::function<int()>& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "consilium: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) ? 2 : 1;
  }
}

InputError unknown_name(std::string_view what, std::string_view name, std::span<const std::string> known) {
  std::string message = "unknown " + std::string(what) + " '" + std::string(name) + "'";
  if (known.empty()) return InputError(message);
  const auto distance = [&](const std::string& other) { return edit_distance(name, other); };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const bool is_near = distance(nearest) <= (std::max(name.size(), nearest.size()) + 1) / 3;
  message += is_near ? "; did you mean '" + nearest + "'? Known:" : ". Known:";
  constexpr size_t most_listed = 40;
  for (const auto& other : known.first(std::min(known.size(), most_listed))) message += " " + other;
  return InputError(known.size() > most_listed ? message + " ..." : message);
}

}  // namespace consilium
