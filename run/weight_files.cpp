#include "run/weight_files.h"

#include "network/pt2/exported.h"
#include "network/state_dict.h"
#include "network/zoo/repository.h"

namespace consilium::run {
namespace {

void check_file(const fs::path& file, const study::Member& member, const network::Backbone& backbone) {
  network::Graph graph = network::backbone_graph(backbone, member.height(), member.width());
  if (member.head.pool == "average") network::add_own_pool(graph, backbone);
  const bool is_grey = network::read_state_dict(file, graph).metadata.contains(network::grey_stem);
  if (is_grey && !member.standardise && (member.mean.size() != 1 || member.deviation.size() != 1))
    throw InputError(file.string() +
                     " takes one grey channel, so state the one mean and the one deviation that it was "
                     "trained with, for greys from 0 "
                     "to 1. TorchXRayVision's are mean = 0.5 and deviation = 0.00048828125");
}

study::TrunkWeights locate(const study::Member& member, const network::Backbone& backbone,
                           const network::Hub& hub, bool download) {
  std::optional<fs::path> file = member.weights;
  const network::Backbone row = network::published_as(backbone, member.weights);
  if (network::is_published(member.weights))
    file = download ? network::fetch_weights(hub, row) : network::find_weights(hub, row);
  if (!file) return {.identity = "published " + std::string(row.name)};
  return {.file = fs::absolute(*file), .identity = network::weights_digest(*file)};
}

}  // namespace

WeightsName weights_name(const study::Member& member, const std::string& backbone) {
  if (network::is_exported(backbone)) return {fs::path(backbone).filename(), backbone};
  return {std::string(network::find_backbone(backbone).name), member.weights};
}

network::Backbone hub_row(const WeightsName& name) {
  return network::published_as(network::find_backbone(name.first), name.second);
}

std::set<WeightsName> published_backbones(const study::Study& study) {
  std::set<WeightsName> backbones;
  for (const study::Member& member : study.members) {
    if (!network::is_published(member.weights)) continue;
    for (const std::string& backbone : member.backbone)
      if (!network::is_exported(backbone)) backbones.insert(weights_name(member, backbone));
  }
  return backbones;
}

network::Hub open_hub(const fs::path& weights_folder, const Log& log) {
  network::Hub hub = network::hub_from_environment(weights_folder);
  hub.progress = [log, shown = std::string()](const std::string& url, int64_t, int64_t) mutable {
    if (std::exchange(shown, url) != url) log("Downloading " + url + "\n");
  };
  hub.log = log;
  return hub;
}

void add_weight_files(WeightFiles& files, const study::Study& study, const network::Hub& hub, bool download) {
  for (const study::Member& member : study.members) {
    for (const std::string& backbone : member.backbone) {
      const WeightsName name = weights_name(member, backbone);
      if (network::is_exported(backbone)) {
        if (!files.contains(name))
          files[name] = {.file = backbone, .identity = network::weights_digest(backbone)};
        continue;
      }
      if (member.weights == "none") continue;
      try {
        const network::Backbone& row = network::find_backbone(backbone);
        if (!files.contains(name)) files[name] = locate(member, row, hub, download);
        if (!files[name].file.empty()) check_file(files[name].file, member, row);
      } catch (const InputError& error) {
        throw InputError("the weights of member " + member.name + ": " + error.what());
      }
    }
  }
}

}  // namespace consilium::run
