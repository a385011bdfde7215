#pragma once

#include "study/binding.h"
#include "study/study.h"

// Every key of the study file. These tables drive parsing, checks, suggestions and the filled-in file.
namespace consilium::study {

/// All but [train], [member.NAME] and [ensemble.NAME].
Keys study_keys(Study& study);

/// Those of [train] and [member.NAME] that apply to members of `kind`, or to any kind if that is empty.
Keys member_keys(Member& member, const std::string& kind = "");

/// Those of a table in `phases`.
Keys phase_keys(Phase& phase);

Keys ensemble_keys(ensemble::EnsembleSpec& spec);

}  // namespace consilium::study
