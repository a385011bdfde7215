#pragma once

#include <string>
#include <vector>

#include "study/study.h"

/// The training keys whose defaults depend on a member's backbones.
namespace consilium::study {

/// Sets those keys of a phase, with its epochs known, that `stated` lacks. Transformers and ConvNeXts do not
/// survive the usual rate, so while their layers train they get a recipe of their own, unless `lr` or
/// `optimizer` is stated.
void set_backbone_defaults(Phase& phase, const Member& member, const Table& stated);

/// The keys that set_backbone_defaults() may set for these members. Writing their usual defaults into a study
/// file would change the study.
std::vector<std::string> keys_with_backbone_defaults(const std::vector<Member>& members);

}  // namespace consilium::study
