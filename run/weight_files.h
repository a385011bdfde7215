#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/log.h"
#include "network/hub/hub.h"
#include "study/study.h"

namespace consilium::run {

/// A backbone's own name and a member's `weights`, or a .pt2 file's name and path.
using WeightsName = std::pair<std::string, std::string>;
using WeightFiles = std::map<WeightsName, study::TrunkWeights>;

WeightsName weights_name(const study::Member& member, const std::string& backbone);

/// The row whose weights the hub is asked for. It points into `name`.
network::Backbone hub_row(const WeightsName& name);

/// The published weights that some member starts from.
std::set<WeightsName> published_backbones(const study::Study& study);

/// The hub as the environment describes it, which names each download in the log.
network::Hub open_hub(const fs::path& weights_folder, const Log& log);

/// Adds the files that the study's members start from, checked against their backbones and digested.
/// Without `download`, published weights that are not here yet are entered with no file.
void add_weight_files(WeightFiles& files, const study::Study& study, const network::Hub& hub, bool download);

}  // namespace consilium::run
