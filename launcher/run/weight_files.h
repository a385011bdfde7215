#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "launcher/study/study.h"
#include "trainer/hub/hub.h"

namespace consilium::launcher {

/// A backbone's own name and a member's `weights`.
using WeightsName = std::pair<std::string, std::string>;
using WeightFiles = std::map<WeightsName, trainer::TrunkWeights>;

WeightsName weights_name(const Member& member, const std::string& backbone);

/// The backbones whose published weights some member starts from.
std::set<std::string> published_backbones(const Study& study);

/// The hub as the environment describes it, showing downloads on standard error.
trainer::Hub open_hub(const fs::path& weights_folder);

/// Adds the files that the study's members start from, checked against their backbones and digested.
/// Without `download`, published weights that are not here yet are entered with no file.
void add_weight_files(WeightFiles& files, const Study& study, const trainer::Hub& hub, bool download);

}  // namespace consilium::launcher
