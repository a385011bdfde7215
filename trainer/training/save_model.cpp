#include "trainer/training/save_model.h"

#include "base/shared_files.h"
#include "network/int8_layers.h"
#include "network/model_file.h"
#include "trainer/training/first_weights.h"

namespace consilium::trainer {
namespace {

fs::path frozen_file(const study::FrozenPrefix& frozen_prefix) {
  return fs::path("frozen") / (frozen_prefix.key.substr(0, 16) + ".safetensors");
}

}  // namespace

std::string precision_of(const Context& context, int fit) {
  const network::Network& network = context.job.networks[context.job.fits[fit].neural->network];
  return context.device.precision(!network::int8_layers(network).empty());
}

void save_frozen(const Context& context, int fit) {
  const auto& frozen_prefixes = context.frozen_prefixes.of_fit[fit];
  for (size_t trunk = 0; trunk < frozen_prefixes.size(); ++trunk) {
    const study::FrozenPrefix& frozen_prefix = context.frozen_prefixes.all[frozen_prefixes[trunk]];
    const fs::path path = context.job.run / "models" / frozen_file(frozen_prefix);
    if (!frozen_prefix.has_layers() || exists_now(path)) continue;
    network::write_arrays(path,
                          to_arrays(frozen_weights(context.job, context.job.fits[fit], trunk, at::kCPU)));
  }
}

void save_model(const Context& context, int fit, const study::Output& output, const Weights& trained) {
  const study::Job& job = context.job;
  network::ModelFile model{.network = job.networks[job.fits[fit].neural->network],
                           .weights = to_arrays(trained),
                           .precision = precision_of(context, fit),
                           .link = job.targets.link()};
  const auto& frozen_prefixes = context.frozen_prefixes.of_fit[fit];
  for (size_t trunk = 0; trunk < frozen_prefixes.size(); ++trunk) {
    const study::FrozenPrefix& frozen_prefix = context.frozen_prefixes.all[frozen_prefixes[trunk]];
    if (frozen_prefix.has_layers())
      model.shared.push_back({".." / frozen_file(frozen_prefix), model.network.trunks[trunk].prefix});
  }
  network::write_model(job.run / study::model_path(job.fits[fit], output), model);
}

}  // namespace consilium::trainer
