#include "trainer/model/fronts.h"

#include <format>
#include <map>
#include <tuple>

#include "base/digest.h"

namespace consilium::trainer {
namespace {

Front front_of(const Trunk& trunk, const std::string& identity) {
  Front front{.graph = cut(trunk.graph, trunk.frozen).front};
  front.key = digest(describe(front.graph) + identity);
  front.flops = forward_flops(front.graph);
  for (const int output : front.graph.outputs) front.values += front.graph.nodes[output].shape.size();
  return front;
}

}  // namespace

Fronts find_fronts(const Job& job) {
  Fronts fronts{.of_fit = std::vector<std::vector<int>>(job.fits.size())};
  std::map<std::tuple<int, size_t, std::string>, int> by_trunk;
  std::map<std::string, int> by_key;
  for (size_t fit = 0; fit < job.fits.size(); ++fit) {
    const auto& neural = job.fits[fit].neural;
    for (size_t trunk = 0; neural && trunk < neural->weights.size(); ++trunk) {
      const std::string& identity = neural->weights[trunk].identity;
      const auto [known, is_new] = by_trunk.try_emplace({neural->network, trunk, identity});
      if (is_new) {
        Front front = front_of(job.networks[neural->network].trunks[trunk], identity);
        known->second = by_key.try_emplace(front.key, fronts.all.size()).first->second;
        if (known->second == fronts.all.size()) fronts.all.push_back(std::move(front));
      }
      fronts.all[known->second].fits.push_back(fit);
      fronts.of_fit[fit].push_back(known->second);
    }
  }
  return fronts;
}

std::string view_key(const Fit& fit) {
  const Augment& a = fit.neural->recipe.augment;
  return std::format("{} {} {} {} {} {} {} {} {} {} {}", fit.seed, a.rotate, a.shift, a.zoom, a.shear, a.crop,
                     a.brightness, a.hflip, a.vflip, a.fill, a.copies);
}

}  // namespace consilium::trainer
