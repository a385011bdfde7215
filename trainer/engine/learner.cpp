#include "trainer/engine/learner.h"

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

#include "trainer/cuda/cuda.h"
#include "trainer/engine/parameter_groups.h"

namespace consilium::trainer {
namespace {

const std::map<std::string, kernels::Rule> rules = {{"adam", kernels::Rule::Adam},
                                                    {"adamw", kernels::Rule::AdamW},
                                                    {"adamax", kernels::Rule::Adamax},
                                                    {"sgd", kernels::Rule::Sgd}};

/// What a batch's summed loss is divided by, as in PyTorch: the weights of its classes, or the number of its
/// known findings.
double total_weight(const targets::Targets& batch, const std::vector<float>& class_weights,
                    std::span<const float> image_weights) {
  if (batch.link() == targets::Link::sigmoid) return std::max<int64_t>(batch.decisions(), 1);
  double weight = 0;
  const std::vector<int> classes = batch.class_indices();
  for (size_t i = 0; i < classes.size(); ++i)
    weight += class_weights[classes[i]] * (image_weights.empty() ? 1 : image_weights[i]);
  return weight;
}

}  // namespace

std::vector<at::Tensor> new_inputs(const network::Graph& graph, int64_t images, const Device& device) {
  std::vector<at::Tensor> inputs;
  for (const int input : input_nodes(graph)) {
    const bool grey = std::ranges::any_of(graph.nodes, [&](const network::Node& node) {
      return node.is(network::op::colour) && node.inputs[0] == input;
    });
    inputs.push_back(
        new_map(images, graph.nodes[input].shape, grey ? device.floats() : device.options()).zero_());
  }
  return inputs;
}

Learner::Learner(network::Graph graph, const Weights& weights, const Device& device, Options options)
    : options_(std::move(options)),
      gpu_(device.place.is_cuda()),
      loss_(targets::find_loss(options_.recipe.loss, options_.link)),
      capacity_((options_.recipe.batch + options_.replica_count - 1) / options_.replica_count),
      step_(at::empty({sizeof(kernels::Step)}, device.options().dtype(at::kByte))),
      targets_(
          at::empty({capacity_, targets::Targets::packed_width(options_.link, options_.class_weights.size())},
                    device.floats())),
      class_weights_(at::tensor(options_.class_weights).to(device.place)),
      losses_(at::zeros({capacity_}, device.floats())),
      executor_(
          std::move(graph), weights, device,
          {capacity_, options_.first_live_norm, device_step(), options_.replicas, options_.replica_count}),
      first_moment_(at::zeros(
          {parameters().large().values.size(0) + parameters().small().values.size(0), Parameters::row},
          device.floats())),
      second_moment_(at::zeros(first_moment_.sizes(), device.floats())),
      factors_(update_factors(this->graph(), parameters(), options_.recipe, options_.depths)),
      image_weights_(options_.recipe.balance == "none" ? at::Tensor()
                                                       : at::empty({capacity_}, device.floats())),
      inputs_(new_inputs(this->graph(), capacity_, device)) {}

Learner::Share Learner::share(int images) const {
  const auto edge = [&](int rank) {
    return (images * rank + options_.replica_count - 1) / options_.replica_count;
  };
  return {edge(options_.rank), edge(options_.rank + 1) - edge(options_.rank)};
}

void Learner::step(const targets::Targets& batch, double lr, int64_t updates,
                   std::span<const float> image_weights) {
  begin_step(batch, lr, updates, image_weights);
  // A GPU always runs a full batch, whose spare rows count for nothing: one graph, one set of cuDNN plans.
  const int64_t images = gpu_ ? capacity_ : std::max(1, share(batch.size()).count);
  if constexpr (cuda::built) {
    // The first step runs as it is, since the libraries cannot set themselves up during a capture.
    if (gpu_ && options_.cuda_graph && !options_.replicas && warm_ && !replay_)
      replay_ = cuda::capture([&] { compute(images); });
  }
  replay_ ? replay_() : compute(images);
  warm_ = true;
}

void Learner::begin_step(const targets::Targets& batch, double lr, int64_t updates,
                         std::span<const float> image_weights) {
  if (batch.link() != options_.link || batch.width() != options_.class_weights.size())
    throw std::invalid_argument("a batch's targets are not those that the network learns");
  if (image_weights.size() != (image_weights_.defined() ? batch.size() : 0))
    throw std::invalid_argument("a batch's weights do not fit the recipe");
  const Share own = share(batch.size());
  const auto correction = [&](double beta) {
    return static_cast<float>(1 / (1 - std::pow(beta, updates + 1)));
  };
  const kernels::Step step{own.count,
                           static_cast<int>(batch.size()),
                           own.begin,
                           static_cast<float>(1 / total_weight(batch, options_.class_weights, image_weights)),
                           static_cast<float>(lr),
                           correction(kernels::first_beta),
                           correction(kernels::second_beta),
                           options_.key.with(updates).bits()};
  upload(step, std::span(batch.packed()).subspan(own.begin * targets_.size(1), own.count * targets_.size(1)),
         targets_);
  if (image_weights_.defined()) upload(step, image_weights.subspan(own.begin, own.count), image_weights_);
}

void Learner::upload(const kernels::Step& step, std::span<const float> values, const at::Tensor& to) const {
  for (int64_t begin = 0; begin < to.numel(); begin += kernels::BeginStep::values_per_launch) {
    kernels::BeginStep kernel{step, {}, device_step(), floats_of(to) + begin};
    const int count = std::min<int>(kernels::BeginStep::values_per_launch, to.numel() - begin);
    for (int i = 0; i < count && begin + i < std::ssize(values); ++i) kernel.targets[i] = values[begin + i];
    KernelLaunch(to, count, 1).map(kernel);
  }
}

void Learner::compute(int64_t images) {
  const study::Recipe& recipe = options_.recipe;
  const targets::LossShape shape{recipe.focal_gamma, recipe.negative_gamma, recipe.margin};
  std::vector<at::Tensor> batch;
  batch.reserve(inputs_.size());
  for (const at::Tensor& input : inputs_) batch.push_back(input.narrow(0, 0, images));
  const at::Tensor logits = executor_.forward(batch), gradient = at::empty(logits.sizes(), logits.options());
  KernelLaunch(logits, images, 1)
      .map(kernels::Loss{floats_of(logits), floats_of(gradient), floats_of(losses_), floats_of(targets_),
                         floats_of(class_weights_), device_step(), loss_, static_cast<int>(logits.size(3)),
                         static_cast<int>(targets_.size(1)), shape, floats_of(image_weights_)});
  executor_.backward(gradient);
  const at::Tensor norm = options_.recipe.clip_norm > 0 ? gradient_norm(parameters()) : at::Tensor();
  update(parameters().large(), 0, norm);
  update(parameters().small(), parameters().large().values.size(0), norm);
}

void Learner::update(const Parameters::Bank& bank, int64_t first_row, const at::Tensor& norm) {
  const study::Recipe& recipe = options_.recipe;
  const int64_t rows = bank.values.size(0);
  KernelLaunch on(bank.gradients);
  on.map(kernels::Update{on(bank.values), on(bank.gradients), on(first_moment_.narrow(0, first_row, rows)),
                         on(second_moment_.narrow(0, first_row, rows)), on(bank.half_copy), device_step(),
                         rules.at(recipe.optimizer), recipe.weight_decay, recipe.momentum,
                         factors_.defined() ? floats_of(factors_.narrow(0, first_row, rows)) : nullptr,
                         Parameters::row / kernels::Update::run, floats_of(norm), recipe.clip_norm});
}

double Learner::take_loss() {
  if (options_.replicas) options_.replicas->sum(losses_);
  const double loss = losses_.cpu().to(at::kDouble).sum().item<double>();
  losses_.zero_();
  return loss;
}

Weights Learner::state() const {
  return {{"values", parameters().all()}, {"first_moment", first_moment_}, {"second_moment", second_moment_}};
}

}  // namespace consilium::trainer
