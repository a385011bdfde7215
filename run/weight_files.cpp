#include "run/weight_files.h"

#include "network/state_dict.h"
#include "network/zoo/backbones.h"

namespace consilium::run {
namespace {

study::TrunkWeights locate(const study::Member& member, const network::Backbone& backbone,
                           const network::Hub& hub, bool download) {
  std::optional<fs::path> file = member.weights;
  if (member.weights == "imagenet") {
    file = download ? network::fetch_weights(hub, backbone) : network::find_weights(hub, backbone);
  }
  if (!file) return {.identity = "published " + std::string(backbone.name)};
  network::read_state_dict(*file, network::backbone_graph(backbone, member.height(), member.width()));
  return {.file = fs::absolute(*file), .identity = network::weights_digest(*file)};
}

}  // namespace

WeightsName weights_name(const study::Member& member, const std::string& backbone) {
  return {std::string(network::find_backbone(backbone).name), member.weights};
}

std::set<std::string> published_backbones(const study::Study& study) {
  std::set<std::string> backbones;
  for (const study::Member& member : study.members) {
    if (member.weights != "imagenet") continue;
    for (const std::string& backbone : member.backbone)
      backbones.insert(weights_name(member, backbone).first);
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
      if (member.weights == "none" || files.contains(name)) continue;
      try {
        files[name] = locate(member, network::find_backbone(backbone), hub, download);
      } catch (const InputError& error) {
        throw InputError("the weights of member " + member.name + ": " + error.what());
      }
    }
  }
}

}  // namespace consilium::run
