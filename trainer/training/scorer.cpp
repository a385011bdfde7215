#include "trainer/training/scorer.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "trainer/engine/launch.h"
#include "trainer/engine/learner.h"
#include "trainer/model/view_lists.h"

namespace consilium::trainer {

Scorer::Scorer(const Source& source, std::shared_ptr<const Inference> inference, std::vector<int> images,
               std::vector<uint64_t> changes)
    : source_(source),
      inference_(std::move(inference)),
      images_(std::move(images)),
      changes_(std::move(changes)) {
  const Job& job = source.context.job;
  const auto order = evaluation_order(job);
  for (const int image : images_) draws_.push_back({order[image], {image}});
  std::ranges::sort(draws_);
  const auto guard = source.lane.enter();
  logits_ = at::zeros({std::ssize(changes_), std::ssize(draws_), classes_of(job, job.fits[source.fit])},
                      source.context.device.floats());
}

Reader Scorer::reader(size_t pass, Supplies& supplies) {
  const auto guard = source_.lane.enter();
  const cluster::Group& group = source_.context.assignment.group;
  const size_t batch = inference_->batch(), own_begin = batch * group.rank();
  Reader reader{.draws = draws_, .batch = batch * group.size()};
  for (Draw& draw : reader.draws) draw.view.change = changes_[pass];
  reader.consume = [=, this, supply = supplies.evaluation(source_.fit, changes_[pass]),
                    inputs = new_inputs(source_.graph, batch, source_.context.device)](
                       std::span<const View> views, size_t first) {
    if (own_begin >= views.size()) return;
    const auto in_lane = source_.lane.enter();
    const auto own = views.subspan(own_begin, std::min(batch, views.size() - own_begin));
    supply.fill(own, inputs, source_.lane);
    convert((*inference_)(inputs)[0].narrow(0, 0, own.size()),
            logits_[pass].narrow(0, first + own_begin, own.size()));
  };
  return reader;
}

at::Tensor Scorer::log_probabilities() const {
  const auto guard = source_.lane.enter();
  if (source_.replicas) source_.replicas->sum(logits_);
  const at::Tensor mean =
      logits_.cpu().to(at::kDouble).log_softmax(2).logsumexp(0) - std::log(changes_.size());
  std::vector<int64_t> place_of(source_.context.job.labels.size()), places;
  for (size_t place = 0; place < draws_.size(); ++place) place_of[draws_[place].view.image] = place;
  places.reserve(images_.size());
  for (const int image : images_) places.push_back(place_of[image]);
  return mean.index_select(0, at::tensor(places, at::kLong));
}

void score(const std::vector<Scorer*>& scorers, Supplies& supplies,
           const std::function<void()>& before_batch) {
  for (size_t pass = 0;; ++pass) {
    std::vector<Reader> readers;
    for (Scorer* scorer : scorers) {
      if (pass < scorer->passes()) readers.push_back(scorer->reader(pass, supplies));
    }
    if (readers.empty()) return;
    sweep(std::move(readers), before_batch);
  }
}

}  // namespace consilium::trainer
