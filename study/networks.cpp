#include "study/networks.h"

#include <algorithm>

namespace consilium::study {

int phase_of(const Member& member, const std::string& model) {
  const auto found = std::ranges::find_if(member.phases, [&](const Phase& phase) {
    return std::ranges::count(phase.outputs, model, &Output::model) > 0;
  });
  return static_cast<int>(found - member.phases.begin());
}

std::vector<std::vector<network::Network>> networks_of(const std::vector<Member>& members, int classes) {
  std::vector<std::vector<network::Network>> networks;
  for (const Member& member : members) {
    networks.emplace_back();
    if (!member.is_network()) continue;
    for (const Phase& phase : member.phases) {
      network::NetworkSpec spec{.height = member.height(),
                                .width = member.width(),
                                .standardise = member.standardise,
                                .fusion = member.fusion,
                                .projection = member.projection,
                                .head = member.head,
                                .classes = member.positive.empty() ? classes : 2};
      for (const std::string& backbone : member.backbone) {
        spec.trunks.push_back({.name = backbone, .freeze = phase.freeze == "none" ? "" : phase.freeze});
      }
      for (const FeatureSource& source : member.sources) {
        const int at = phase_of(members[source.member], source.model);
        spec.trunks.push_back({.name = source.model, .network = networks.at(source.member)[at]});
      }
      try {
        networks.back().push_back(network::assemble(spec));
      } catch (const InputError& error) {
        throw InputError("member " + member.name + ": " + error.what());
      }
    }
  }
  return networks;
}

}  // namespace consilium::study
