#include "launcher/run/weight_files.h"

#include <iostream>

#include "trainer/model/state_dict.h"
#include "trainer/zoo/backbones.h"

namespace consilium::launcher {
namespace {

trainer::TrunkWeights locate(const Member& member, const trainer::Backbone& backbone, const trainer::Hub& hub,
                             bool download) {
  std::optional<fs::path> file = member.weights;
  if (member.weights == "imagenet") {
    file = download ? trainer::fetch_weights(hub, backbone) : trainer::find_weights(hub, backbone);
  }
  if (!file) return {.identity = "published " + std::string(backbone.name)};
  trainer::read_state_dict(*file, trainer::backbone_graph(backbone, member.height(), member.width()));
  return {.file = fs::absolute(*file), .identity = trainer::weights_digest(*file)};
}

}  // namespace

WeightsName weights_name(const Member& member, const std::string& backbone) {
  return {std::string(trainer::find_backbone(backbone).name), member.weights};
}

std::set<std::string> published_backbones(const Study& study) {
  std::set<std::string> backbones;
  for (const Member& member : study.members) {
    if (member.weights != "imagenet") continue;
    for (const std::string& backbone : member.backbone)
      backbones.insert(weights_name(member, backbone).first);
  }
  return backbones;
}

trainer::Hub open_hub(const fs::path& weights_folder) {
  trainer::Hub hub = trainer::hub_from_environment(weights_folder);
  hub.progress = [shown = std::string()](const std::string& url, int64_t, int64_t) mutable {
    if (std::exchange(shown, url) != url) std::cerr << "Downloading " << url << "\n";
  };
  return hub;
}

void add_weight_files(WeightFiles& files, const Study& study, const trainer::Hub& hub, bool download) {
  for (const Member& member : study.members) {
    for (const std::string& backbone : member.backbone) {
      const WeightsName name = weights_name(member, backbone);
      if (member.weights == "none" || files.contains(name)) continue;
      try {
        files[name] = locate(member, trainer::find_backbone(backbone), hub, download);
      } catch (const InputError& error) {
        throw InputError("the weights of member " + member.name + ": " + error.what());
      }
    }
  }
}

}  // namespace consilium::launcher
