#include "study/networks.h"

#include <algorithm>

#include "network/columns.h"
#include "network/zoo/repository.h"

namespace consilium::study {
namespace {

/// What the member states, or else what its repository's weights are known to expect.
void set_normalisation(network::NetworkSpec& spec, const Member& member) {
  spec.mean = member.mean;
  spec.deviation = member.deviation;
  const auto [mean, deviation] = network::published_as({}, member.weights).normalisation;
  if (member.standardise || mean == network::Normalisation{}.mean) return;
  if (spec.mean.empty()) spec.mean.assign(mean.begin(), mean.end());
  if (spec.deviation.empty()) spec.deviation.assign(deviation.begin(), deviation.end());
}

}  // namespace

int phase_of(const Member& member, const std::string& model) {
  const auto found = std::ranges::find_if(member.phases, [&](const Phase& phase) {
    return std::ranges::count(phase.outputs, model, &Output::model) > 0;
  });
  return static_cast<int>(found - member.phases.begin());
}

std::vector<std::vector<network::Network>> networks_of(const std::vector<Member>& members, int classes,
                                                       const Columns& columns) {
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
                                .classes = member.positive.empty() ? classes : 2,
                                .drop_path = phase.drop_path};
      for (const std::string& backbone : member.backbone) {
        spec.trunks.push_back({.name = backbone, .freeze = phase.freeze == "none" ? "" : phase.freeze});
      }
      for (const FeatureSource& source : member.sources) {
        const int at = phase_of(members[source.member], source.model);
        spec.trunks.push_back({.name = source.model, .network = networks.at(source.member)[at]});
      }
      for (const std::string& name : member.inputs)
        spec.columns.push_back(
            network::column_trunk(name, columns.contains(name) ? columns.at(name).width : 1));
      try {
        set_normalisation(spec, member);
        networks.back().push_back(network::assemble(spec));
      } catch (const InputError& error) {
        throw InputError("member " + member.name + ": " + error.what());
      }
    }
  }
  return networks;
}

}  // namespace consilium::study
