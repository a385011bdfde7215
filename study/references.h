#pragma once

#include <string>
#include <vector>

#include "study/study.h"

namespace consilium::study {

/// The name that a model shares with those that differ only by their seed. Empty if there are none.
std::string repeats_of(const Member& member, const std::string& model);

/// Turns the names that members and ensembles give each other into names of models, puts every member after
/// its sources, drops what is skipped, and makes the ensemble `final` if the study names one.
void resolve_references(Study& study);

}  // namespace consilium::study
