#pragma once

#include "trainer/engine/inference.h"
#include "trainer/engine/replicas.h"
#include "trainer/training/supplies.h"
#include "trainer/training/sweep.h"

namespace consilium::trainer {

/// Predicts some of a job's images with one state of a fit's trained part. Replicas divide the images.
class Scorer {
 public:
  struct Source {
    const Context& context;
    int fit;
    const Graph& graph;
    const Lane& lane;
    Replicas* replicas;
  };

  Scorer(const Source& source, std::shared_ptr<const Inference> inference, std::vector<int> images,
         std::vector<uint64_t> changes);

  size_t passes() const { return changes_.size(); }
  /// Computes the logits of one change of every image.
  Reader reader(size_t pass, Supplies& supplies);

  /// Float64 [images, classes] on the CPU, of the mean probability over the changes. Waits for the device.
  at::Tensor log_probabilities() const;

 private:
  Source source_;
  std::shared_ptr<const Inference> inference_;
  std::vector<int> images_;
  std::vector<Draw> draws_;
  std::vector<uint64_t> changes_;
  at::Tensor logits_;  ///< [changes, draws, classes].
};

/// Makes all passes of all scorers, side by side.
void score(const std::vector<Scorer*>& scorers, Supplies& supplies,
           const std::function<void()>& before_batch);

}  // namespace consilium::trainer
