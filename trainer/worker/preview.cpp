#include <ATen/TensorOperators.h>

#include <numeric>

#include "trainer/training/pixel_source.h"
#include "trainer/worker/subcommands.h"

namespace consilium::trainer {

int preview(const fs::path& work_file, int index, const fs::path& output) {
  study::Job job = study::read_work(work_file).jobs.at(0);
  study::Fit fit = job.fits.at(index);
  std::vector<int>& rows = job.folds.at(fit.fold).train;
  rows.resize(job.targets.size());
  std::iota(rows.begin(), rows.end(), 0);
  fit.neural->recipe.oversample = false;

  // Of an image's fixed copies, one that is changed.
  std::vector<study::Example> examples(rows.size());
  for (const study::Draw& draw : study::epoch_draws(job, fit, 0))
    examples[draw.example.image] = std::max(examples[draw.example.image], draw.example);

  const PixelSource pixels(job, fit.height, fit.width, open_device("cpu", "fp32", 0), 0, fit.preprocess);
  NewFile file(output);
  for (const study::Example& example : examples) {
    const at::Tensor bytes =
        (pixels.images({&example, 1}, fit.neural->recipe.augment) * 255).round().to(at::kByte);
    file.append({static_cast<const char*>(bytes.const_data_ptr()), bytes.nbytes()});
  }
  file.commit_unsynced();
  return 0;
}

}  // namespace consilium::trainer
