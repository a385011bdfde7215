#include "study/fits/frozen_prefixes.h"

#include <format>
#include <map>
#include <tuple>

#include "base/digest.h"

namespace consilium::study {
namespace {

FrozenPrefix frozen_prefix_of(const network::Trunk& trunk, const std::string& identity) {
  FrozenPrefix frozen_prefix{.graph = network::cut(trunk.graph, trunk.frozen).frozen_prefix};
  frozen_prefix.key = digest(network::describe(frozen_prefix.graph) + identity);
  frozen_prefix.flops = network::forward_flops(frozen_prefix.graph);
  for (const int output : frozen_prefix.graph.outputs)
    frozen_prefix.values += frozen_prefix.graph.nodes[output].shape.size();
  return frozen_prefix;
}

}  // namespace

FrozenPrefixes find_frozen_prefixes(const Job& job) {
  FrozenPrefixes frozen_prefixes{.of_fit = std::vector<std::vector<int>>(job.fits.size())};
  std::map<std::tuple<int, size_t, std::string>, int> by_trunk;
  std::map<std::string, int> by_key;
  for (size_t fit = 0; fit < job.fits.size(); ++fit) {
    const auto& neural = job.fits[fit].neural;
    for (size_t trunk = 0; neural && trunk < neural->weights.size(); ++trunk) {
      // Features are shared only among fits that see the same pixels.
      const std::string identity = neural->weights[trunk].identity + preprocess_key(job.fits[fit].preprocess);
      const auto [known, is_new] = by_trunk.try_emplace({neural->network, trunk, identity});
      if (is_new) {
        FrozenPrefix frozen_prefix = frozen_prefix_of(job.networks[neural->network].trunks[trunk], identity);
        known->second = by_key.try_emplace(frozen_prefix.key, frozen_prefixes.all.size()).first->second;
        if (known->second == frozen_prefixes.all.size())
          frozen_prefixes.all.push_back(std::move(frozen_prefix));
      }
      frozen_prefixes.all[known->second].fits.push_back(fit);
      frozen_prefixes.of_fit[fit].push_back(known->second);
    }
  }
  return frozen_prefixes;
}

std::string example_key(const Fit& fit) {
  // The binding stops the build when Augment gains a field.
  const auto& [rotate, shift, zoom, shear, crop, brightness, hflip, vflip, fill, copies, contrast, gamma,
               noise, erase] = fit.neural->recipe.augment;
  return std::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", fit.seed, rotate, shift, zoom, shear,
                     crop, brightness, hflip, vflip, fill, copies, contrast, gamma, noise, erase);
}

}  // namespace consilium::study
