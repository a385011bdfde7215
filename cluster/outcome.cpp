#include "cluster/outcome.h"

#include <array>
#include <string_view>
#include <utility>

namespace consilium::cluster {
namespace {

constexpr std::array<std::pair<Outcome, std::string_view>, 7> names = {{
    {Outcome::running, "running"},
    {Outcome::done, "done"},
    {Outcome::failed, "failed"},
    {Outcome::bad_input, "bad_input"},
    {Outcome::incomplete, "incomplete"},
    {Outcome::stopped, "stopped"},
    {Outcome::lost, "lost"},
}};

}  // namespace

std::string name_of(Outcome outcome) {
  for (const auto& [known, name] : names) {
    if (known == outcome) return std::string(name);
  }
  return "failed";
}

Outcome outcome_named(const std::string& name) {
  for (const auto& [outcome, known] : names) {
    if (known == name) return outcome;
  }
  return Outcome::failed;
}

}  // namespace consilium::cluster
