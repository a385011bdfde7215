#include "trainer/training/scorer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "study/fits/example_lists.h"
#include "trainer/engine/launch.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/link.h"

namespace consilium::trainer {

Scorer::Scorer(const Setup& setup, std::shared_ptr<const Inference> inference, std::vector<int> images,
               std::vector<uint64_t> augmentations)
    : setup_(setup),
      inference_(std::move(inference)),
      images_(std::move(images)),
      augmentations_(std::move(augmentations)) {
  const study::Job& job = setup.context.job;
  const auto order = study::evaluation_order(job);
  for (const int image : images_) draws_.push_back({order[image], {image}});
  std::ranges::sort(draws_);
  const auto guard = setup.stream.enter();
  logits_ =
      at::zeros({std::ssize(augmentations_), std::ssize(draws_), study::width_of(job, job.fits[setup.fit])},
                setup.context.device.floats());
}

Reader Scorer::reader(size_t pass, Loaders& loaders) {
  const auto guard = setup_.stream.enter();
  const cluster::Group& group = setup_.context.assignment.group;
  const size_t batch = inference_->batch(), own_begin = batch * group.rank();
  Reader reader{.draws = draws_, .batch = batch * group.size()};
  for (study::Draw& draw : reader.draws) draw.example.augmentation = augmentations_[pass];
  reader.consume = [=, this, loader = loaders.evaluation(setup_.fit, augmentations_[pass]),
                    inputs = new_inputs(setup_.graph, batch, setup_.context.device)](
                       std::span<const study::Example> examples, size_t first) {
    if (own_begin >= examples.size()) return;
    const auto in_stream = setup_.stream.enter();
    const auto own = examples.subspan(own_begin, std::min(batch, examples.size() - own_begin));
    loader.fill(own, inputs, setup_.stream);
    convert((*inference_)(inputs)[0].narrow(0, 0, own.size()),
            logits_[pass].narrow(0, first + own_begin, own.size()));
  };
  return reader;
}

at::Tensor Scorer::log_probabilities() const {
  const auto guard = setup_.stream.enter();
  if (setup_.replicas) setup_.replicas->sum(logits_);
  const at::Tensor mean =
      log_probabilities_of(logits_.cpu().to(at::kDouble), setup_.context.job.targets.link()).logsumexp(0) -
      std::log(augmentations_.size());
  std::vector<int64_t> place_of(setup_.context.job.targets.size()), places;
  for (size_t place = 0; place < draws_.size(); ++place) place_of[draws_[place].example.image] = place;
  places.reserve(images_.size());
  for (const int image : images_) places.push_back(place_of[image]);
  return mean.index_select(0, at::tensor(places, at::kLong));
}

void score(const std::vector<Scorer*>& scorers, Loaders& loaders, const std::function<void()>& before_batch) {
  for (size_t pass = 0;; ++pass) {
    std::vector<Reader> readers;
    for (Scorer* scorer : scorers) {
      if (pass < scorer->passes()) readers.push_back(scorer->reader(pass, loaders));
    }
    if (readers.empty()) return;
    interleave(std::move(readers), before_batch);
  }
}

}  // namespace consilium::trainer
