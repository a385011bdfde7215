#pragma once

#include "trainer/engine/inference.h"
#include "trainer/engine/replicas.h"
#include "trainer/training/interleave.h"
#include "trainer/training/loaders.h"

namespace consilium::trainer {

/// Predicts some of a job's images with one state of a fit's trained part. Replicas divide the images.
class Scorer {
 public:
  struct Setup {
    const Context& context;
    int fit;
    const network::Graph& graph;
    const Stream& stream;
    Replicas* replicas;
  };

  Scorer(const Setup& setup, std::shared_ptr<const Inference> inference, std::vector<int> images,
         std::vector<uint64_t> augmentations);

  size_t passes() const { return augmentations_.size(); }
  /// Computes the logits of one augmentation draw of every image.
  Reader reader(size_t pass, Loaders& loaders);

  /// Float64 [images, classes] on the CPU, of the mean probability over the augmentation draws. Waits for the
  /// device.
  at::Tensor log_probabilities() const;

 private:
  Setup setup_;
  std::shared_ptr<const Inference> inference_;
  std::vector<int> images_;
  std::vector<study::Draw> draws_;
  std::vector<uint64_t> augmentations_;
  at::Tensor logits_;  ///< [augmentations, draws, classes].
};

/// Makes all passes of all scorers, side by side.
void score(const std::vector<Scorer*>& scorers, Loaders& loaders, const std::function<void()>& before_batch);

}  // namespace consilium::trainer
