#pragma once

#include <map>
#include <memory>

#include "trainer/training/feature_list.h"

namespace consilium::trainer {

/// Fills a fit's inputs, for one epoch's training or for one kind of evaluation example.
class Loader {
 public:
  struct Part {
    const PixelSource* pixels = nullptr;
    FrozenPass* pass = nullptr;         ///< Null where nothing is frozen.
    std::shared_ptr<FeatureList> list;  ///< Null where nothing is shared.
  };
  Loader(std::vector<Part> parts, study::Augment augment)
      : parts_(std::move(parts)), augment_(std::move(augment)) {}

  /// Into the first rows of `inputs`, in the stream, which must be current.
  void fill(std::span<const study::Example> examples, std::span<const at::Tensor> inputs,
            const Stream& stream) const;
  /// Computes all of it for other workers.
  void extract() const;

 private:
  std::vector<Part> parts_;  ///< For each trunk.
  study::Augment augment_;
};

/// Gives the fits of one task their loaders, so that equal frozen work is done once.
class Loaders {
 public:
  /// `fits` are those that run side by side.
  Loaders(const Context& context, std::vector<int> fits, Tick tick);

  /// `epoch` is the member's.
  Loader training(int fit, int epoch);
  Loader evaluation(int fit, uint64_t augmentation);

 private:
  using ListMaker = std::function<std::shared_ptr<FeatureList>(FrozenPass&)>;
  Loader loader(int fit, const ListMaker& list_of);
  std::shared_ptr<FeatureList> evaluation_list(FrozenPass& pass, const study::Fit& fit,
                                               uint64_t augmentation);
  std::shared_ptr<FeatureList> training_list(FrozenPass& pass, const study::Fit& fit, int epoch);
  std::shared_ptr<FeatureList> list(FrozenPass& pass, const std::string& name, const study::Augment& augment,
                                    bool reused,
                                    const std::function<std::vector<study::Example>()>& examples);
  bool others_read(const study::FrozenPrefix& frozen_prefix) const;

  const Context& context_;
  std::vector<int> fits_;
  Tick tick_;
  ChunkFolder folder_;
  int64_t room_;  ///< For lists that are kept in memory.
  std::map<std::tuple<int, int, data::Preprocess>, PixelSource> pixels_;
  std::map<int, FrozenPass> passes_;
  std::map<std::string, std::shared_ptr<FeatureList>> lists_;
};

}  // namespace consilium::trainer
