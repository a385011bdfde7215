#include "trainer/training/save_model.h"

#include "trainer/model/model_file.h"
#include "trainer/training/first_weights.h"

namespace consilium::trainer {
namespace {

fs::path frozen_file(const Front& front) {
  return fs::path("frozen") / (front.key.substr(0, 16) + ".safetensors");
}

}  // namespace

void save_frozen(const Context& context, int fit) {
  const auto& fronts = context.fronts.of_fit[fit];
  for (size_t trunk = 0; trunk < fronts.size(); ++trunk) {
    const Front& front = context.fronts.all[fronts[trunk]];
    const fs::path path = context.job.run / "models" / frozen_file(front);
    if (!front.has_layers() || fs::exists(path)) continue;
    write_arrays(path, to_arrays(frozen_weights(context.job, context.job.fits[fit], trunk, at::kCPU)));
  }
}

void save_model(const Context& context, int fit, const Output& output, const Weights& trained) {
  const Job& job = context.job;
  ModelFile model{.network = job.networks[job.fits[fit].neural->network],
                  .weights = to_arrays(trained),
                  .precision = context.device.precision()};
  const auto& fronts = context.fronts.of_fit[fit];
  for (size_t trunk = 0; trunk < fronts.size(); ++trunk) {
    const Front& front = context.fronts.all[fronts[trunk]];
    if (front.has_layers())
      model.shared.push_back({".." / frozen_file(front), model.network.trunks[trunk].prefix});
  }
  write_model(job.run / model_path(job.fits[fit], output), model);
}

}  // namespace consilium::trainer
