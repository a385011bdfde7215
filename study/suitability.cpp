#include "study/suitability.h"

#include <format>

#include "base/error.h"

namespace consilium::study {
namespace {

void check_for_findings(const Member& member) {
  const auto refuse = [&](std::string_view key, std::string_view remedy) {
    return InputError(
        std::format("member {}: {} needs one class for each image, and the data have findings; {}",
                    member.name, key, remedy));
  };
  if (!member.positive.empty())
    throw refuse("positive", "to learn one finding alone, name only that one with --findings");
  for (const Phase& phase : member.phases) {
    if (phase.recipe.oversample)
      throw refuse("oversample", "set it to false, and weigh rare findings with class_weights = true");
    if (phase.recipe.balance != "none") throw refuse("balance", R"(set it to "none")");
  }
}

void check_for_classes(const Member& member) {
  for (const Phase& phase : member.phases)
    if (phase.loss == "asymmetric")
      throw InputError(std::format(
          R"(member {}: loss = "asymmetric" needs findings, and the data have one class for each image; )"
          R"(choose "focal", or read the data with --findings all)",
          member.name));
}

}  // namespace

void check_suits(const Study& study, targets::Link link) {
  for (const Member& member : study.members)
    (link == targets::Link::sigmoid ? check_for_findings : check_for_classes)(member);
}

}  // namespace consilium::study
