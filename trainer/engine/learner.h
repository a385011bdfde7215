#pragma once

#include <functional>

#include "study/fits/job.h"
#include "trainer/engine/executor.h"

namespace consilium::trainer {

/// A graph in training: forward, loss, backward and update as one step, which a GPU replays as a CUDA graph.
/// All calls go to the current stream, which must always be the same, and not the default one.
class Learner {
 public:
  struct Options {
    study::Recipe recipe;
    std::vector<float> class_weights;  ///< One for each output: see study::loss_weights().
    targets::Link link = targets::Link::softmax;
    int first_live_norm = 0;
    Key key{0};  ///< Names the fit in dropout's draws.
    Replicas* replicas = nullptr;
    int rank = 0, replica_count = 1;
    bool cuda_graph = true;
    std::vector<int> depths;  ///< For layer decay: see network::depths_below_head().
  };

  Learner(network::Graph graph, const Weights& weights, const Device& device, Options options);

  /// The part of a batch of `images` that this replica takes. May be empty.
  struct Share {
    int begin, count;
  };
  Share share(int images) const;

  /// Fill the first rows of these with the share's images before each step.
  const std::vector<at::Tensor>& inputs() const { return inputs_; }

  /// `batch` has the targets of all replicas, and `updates` counts the steps before this one.
  /// A recipe with `balance` needs a weight for each image of the batch.
  void step(const targets::Targets& batch, double lr, int64_t updates,
            std::span<const float> image_weights = {});

  /// The loss summed over all images and replicas since the last call. Waits for the device.
  double take_loss();

  const network::Graph& graph() const { return executor_.graph(); }
  const Parameters& parameters() const { return executor_.parameters(); }

  /// All that a checkpoint holds, by name. Call parameters().refresh() after writing to them.
  Weights state() const;

 private:
  void begin_step(const targets::Targets& batch, double lr, int64_t updates,
                  std::span<const float> image_weights);
  void upload(const kernels::Step& step, std::span<const float> values, const at::Tensor& to) const;
  void compute(int64_t images);
  void update(const Parameters::Bank& bank, int64_t first_row, const at::Tensor& norm);
  kernels::Step* device_step() const { return static_cast<kernels::Step*>(step_.data_ptr()); }

  Options options_;
  bool gpu_;
  int loss_;
  int64_t capacity_;
  at::Tensor step_, targets_, class_weights_, losses_;
  Executor executor_;
  at::Tensor first_moment_, second_moment_;
  at::Tensor factors_, image_weights_;  ///< Undefined where the recipe has no use for them.
  std::vector<at::Tensor> inputs_;
  bool warm_ = false;
  std::function<void()> replay_;
};

/// Zeros for each of a graph's inputs, in the types that Inference names.
std::vector<at::Tensor> new_inputs(const network::Graph& graph, int64_t images, const Device& device);

}  // namespace consilium::trainer
