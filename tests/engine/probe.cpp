// Runs the engine on tensors from a file, for comparison with PyTorch and for timing.
//
//   engine_probe SETTINGS_JSON
//
// All settings have "do", and "backbone" or a "graph" as text. They may have "device" (cpu), "precision"
// (fp32) and "threads" (1).
// "weights" and "in" name safetensors files to read, and "out" one to write. Maps are [N, H, W, C].
//
//   features  in: grey [N, H, W, 1] in [0, 1], and gradient, of the features' shape.
//             out: inference and features (the fused and the training code), input_gradient, and
//             decisive.N: the maps that show which ReLUs opened and which values won a max pool.
//   frozen    in: grey. out: features, as a frozen backbone gives them to a head.
//   grad_cam  "layer" (the last map), "classes" (how many). in: grey, labels (float). out: maps.
//   train     "classes", "recipe" (any fields), "class_weights", "hidden", "images" (each step's batch).
//             in: grey and labels, step after step. out: the weights, and losses. Ranks of mpirun are
//             replicas. With findings and mask in place of labels, both [N, classes], the link is the
//             sigmoid. The steps are one epoch. It may have "drop_path", "image_weights", and "depths" for a
//             graph.
//   time      "size", "batch", "seconds". Prints images a second for a training step and a frozen pass.

#include <ATen/TensorOperators.h>
#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>

#include <chrono>
#include <iostream>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "base/error.h"
#include "cluster/world.h"
#include "network/blocks.h"
#include "network/pt2/exported.h"
#include "network/zoo/assemble.h"
#include "network/zoo/backbones.h"
#include "study/fits/json.h"
#include "study/fits/learning_rate.h"
#include "trainer/engine/grad_cam.h"
#include "trainer/engine/inference.h"
#include "trainer/engine/learner.h"
#include "trainer/engine/stream.h"

namespace consilium::trainer {
namespace {

using nlohmann::json;

Weights read(const json& settings, const char* key) {
  return to_weights(network::read_arrays(settings.at(key).get<std::string>()));
}

void write(const json& settings, Weights tensors) {
  for (auto& [name, tensor] : tensors) tensor = tensor.to(at::kFloat);
  network::write_arrays(settings.at("out").get<std::string>(), to_arrays(tensors));
}

std::vector<int> integers(const at::Tensor& values) {
  return {values.const_data_ptr<float>(), values.const_data_ptr<float>() + values.numel()};
}

network::Network assembled(const json& settings, int height, int width) {
  return network::assemble({.height = height,
                            .width = width,
                            .trunks = {{settings.at("backbone")}},
                            .head = {.hidden = settings.value("hidden", std::vector<int>())},
                            .classes = settings.value("classes", 3),
                            .drop_path = settings.value("drop_path", 0.F)});
}

network::Graph classifier(const json& settings, int height, int width) {
  if (settings.contains("graph")) return network::parse_graph(settings.at("graph").get<std::string>());
  return network::join(assembled(settings, height, width));
}

/// The outputs of ReLUs and the inputs of max pools, as the training code computes them. Each ends a stage,
/// so reading it changes no arithmetic.
Weights decisive_maps(network::Graph graph, const Weights& weights, const Device& device,
                      const at::Tensor& grey) {
  const auto push = [&](network::Node node) {
    node.shape = network::output_shape(graph, node);
    graph.nodes.push_back(std::move(node));
    return static_cast<int>(graph.nodes.size()) - 1;
  };
  std::set<int> nodes;
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    if (graph.nodes[i].is(network::op::relu)) nodes.insert(i);
    if (graph.nodes[i].is(network::op::max_pool)) nodes.insert(graph.nodes[i].inputs[0]);
  }
  if (nodes.empty()) return {};
  std::vector<int> flat;
  flat.reserve(nodes.size());
  for (const int node : nodes) flat.push_back(push({&network::op::flatten, "", {node}}));
  graph.outputs = {push({&network::op::concatenate, "", flat})};
  const at::Tensor all = Executor(graph, weights, device, {.images = grey.size(0)}).forward({grey});
  Weights maps;
  int64_t offset = 0;
  for (const int node : nodes) {
    const network::Shape& shape = graph.nodes[node].shape;
    maps["decisive." + std::to_string(node)] =
        all.narrow(3, offset, shape.size()).reshape({-1, shape.height, shape.width, shape.channels});
    offset += shape.size();
  }
  return maps;
}

network::Graph backbone_of(const std::string& name, int height, int width) {
  if (network::is_exported(name)) return network::exported_graph(name, {height, width});
  return network::backbone_graph(network::find_backbone(name), height, width);
}

void features(const json& settings, const Device& device) {
  const Weights weights = read(settings, "weights"), in = read(settings, "in");
  const at::Tensor grey = in.at("grey").to(device.place);
  const network::Graph graph = settings.contains("graph")
                                   ? classifier(settings, 0, 0)
                                   : backbone_of(settings.at("backbone"), grey.size(1), grey.size(2));
  Weights out = decisive_maps(graph, weights, device, grey);
  out["inference"] = Inference(graph, weights, device)({grey})[0];
  Executor executor(graph, weights, device, {.images = grey.size(0)});
  out["features"] = executor.forward({grey}).clone();
  out["input_gradient"] =
      executor.backward(in.at("gradient").to(out["features"].options()).view(out["features"].sizes()))[0];
  write(settings, out);
}

void frozen(const json& settings, const Device& device) {
  const at::Tensor grey = read(settings, "in").at("grey").to(device.place);
  const network::Graph graph = assembled(settings, grey.size(1), grey.size(2)).trunks[0].graph;
  const Inference inference(graph, read(settings, "weights"), device, network::int8_layers(graph));
  write(settings, {{"features", inference({grey})[0]}});
}

void explain(const json& settings, const Device& device) {
  const Weights in = read(settings, "in");
  const network::Graph graph = classifier(settings, in.at("grey").size(1), in.at("grey").size(2));
  write(settings,
        {{"maps", grad_cam(graph, read(settings, "weights"), device,
                           settings.contains("layer") ? network::find_layer(graph, settings.at("layer"))
                                                      : last_maps(graph).at(0),
                           {in.at("grey").to(device.place)}, integers(in.at("labels")))}});
}

targets::Targets targets_in(const Weights& in, int width) {
  if (in.contains("labels")) return targets::Targets::of_classes(width, integers(in.at("labels")));
  const at::Tensor& values = in.at("findings");
  const std::vector<int> mask = integers(in.at("mask"));
  return targets::Targets::of_findings(
      width, {values.const_data_ptr<float>(), values.const_data_ptr<float>() + values.numel()},
      {mask.begin(), mask.end()});
}

void train(const json& settings, const Device& device, const cluster::Group& group) {
  const Weights in = read(settings, "in");
  const at::Tensor& grey = in.at("grey");
  const targets::Targets truth = targets_in(in, settings.value("classes", 3));
  std::vector<int> rows(truth.size());
  std::iota(rows.begin(), rows.end(), 0);
  json fields = study::Recipe();
  fields.update(settings.at("recipe"));
  const study::Recipe recipe = fields;
  const network::Graph graph = classifier(settings, grey.size(1), grey.size(2));
  const auto replicas = connect_replicas(group, device);
  Learner learner(graph, read(settings, "weights"), device,
                  {recipe, settings.at("class_weights"), truth.link(),
                   recipe.freeze_batch_norm ? static_cast<int>(graph.nodes.size()) : 0, Key(), replicas.get(),
                   group.rank(), group.size(), true,
                   settings.contains("graph")
                       ? settings.value("depths", std::vector<int>())
                       : network::depths_below_head(assembled(settings, grey.size(1), grey.size(2)))});
  const std::vector<float> weights = settings.value("image_weights", std::vector<float>());
  std::vector<float> losses;
  size_t first = 0;
  for (const int images : settings.at("images").get<std::vector<int>>()) {
    const auto [begin, count] = learner.share(images);
    learner.inputs()[0].narrow(0, 0, count).copy_(grey.narrow(0, first + begin, count));
    learner.step(truth.select(std::span(rows).subspan(first, images)),
                 study::learning_rate(recipe, 0, losses.size(), settings.at("images").size()), losses.size(),
                 weights.empty() ? std::span(weights) : std::span(weights).subspan(first, images));
    losses.push_back(learner.take_loss() / images);
    first += images;
  }
  Weights out = learner.parameters().weights(learner.parameters().all());
  out["losses"] = at::tensor(losses);
  if (group.rank() == 0) write(settings, out);
}

double images_per_second(int images, double seconds, const Stream& stream,
                         const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  for (int i = 0; i < 2; ++i) work();
  stream.finish();
  const auto start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  int rounds = 0;
  for (; elapsed() < seconds; ++rounds) work();
  stream.finish();
  return rounds * images / elapsed();
}

void time(const json& settings, const Device& device, const Stream& stream) {
  const int height = settings.at("size")[0], width = settings.at("size")[1], batch = settings.at("batch");
  const double seconds = settings.value("seconds", 1.0);
  const network::Network network =
      network::assemble({.height = height,
                         .width = width,
                         .trunks = {{settings.at("backbone"), {}, settings.value("freeze", "")}},
                         .classes = 3});
  const network::Graph trained = network::trained_part(network);
  const auto weights_of = [&](const network::Graph& graph) {
    Weights weights = random_weights(graph, Key(), device.place);
    if (const std::string name = settings.at("backbone"); network::is_exported(name)) {
      for (auto& [key, values] : to_weights(network::exported_weights(name, network.trunks[0].graph)))
        weights[key] = values;
    }
    return weights;
  };
  json rates;
  if (settings.value("train", true)) {
    Learner learner(trained, weights_of(trained), device,
                    {.recipe = {.batch = batch}, .class_weights = {1, 1, 1}});
    for (const at::Tensor& input : learner.inputs()) input.uniform_();
    std::vector<int> labels(batch);
    int updates = 0;
    rates["train"] = images_per_second(batch, seconds, stream, [&] {
      for (int& label : labels) label = Key(updates).with(&label - labels.data()).below(3);
      learner.step(targets::Targets::of_classes(3, labels), 1e-4, updates++);
    });
  }
  if (settings.value("frozen", true)) {
    const network::Trunk& trunk = network.trunks[0];
    const network::Graph graph =
        trunk.frozen > 1 ? network::cut(trunk.graph, trunk.frozen).frozen_prefix : trunk.graph;
    const Inference inference(graph, weights_of(graph), device, network::int8_layers(graph));
    const at::Tensor grey = at::rand({inference.batch(), height, width, 1}, device.floats());
    rates["frozen"] = images_per_second(inference.batch(), seconds, stream, [&] { inference({grey}); });
  }
  std::cout << rates << "\n";
}

int probe(const json& settings) {
  const cluster::World world([](std::string_view lines) { std::cerr << lines; });
  const Device device = open_device(settings.value("device", "cpu"), settings.value("precision", "fp32"),
                                    settings.value("threads", 1));
  const Stream stream(device.place);
  const auto guard = stream.enter();
  const std::map<std::string, std::function<void()>> actions = {
      {"features", [&] { features(settings, device); }},
      {"frozen", [&] { frozen(settings, device); }},
      {"grad_cam", [&] { explain(settings, device); }},
      {"train", [&] { train(settings, device, world.everyone()); }},
      {"time", [&] { time(settings, device, stream); }}};
  actions.at(settings.at("do"))();
  return 0;
}

}  // namespace
}  // namespace consilium::trainer

int main(int count, char** words) {
  return consilium::exit_status_of(
      [&] { return consilium::trainer::probe(nlohmann::json::parse(count > 1 ? words[1] : "")); });
}
