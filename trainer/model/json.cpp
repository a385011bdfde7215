#include "trainer/model/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "trainer/model/record.h"

// The structured binding stops the build when a struct gains a field that is not listed here.
#define CONSILIUM_JSON(Type, ...)                                                \
  void to_json(nlohmann::json& nlohmann_json_j, const Type& nlohmann_json_t) {   \
    [[maybe_unused]] const auto& [__VA_ARGS__] = nlohmann_json_t;                \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CONSILIUM_JSON_TO, __VA_ARGS__))    \
  }                                                                              \
  void from_json(const nlohmann::json& nlohmann_json_j, Type& nlohmann_json_t) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(CONSILIUM_JSON_FROM, __VA_ARGS__))  \
  }
#define CONSILIUM_JSON_TO(field) store(nlohmann_json_j[#field], nlohmann_json_t.field);
#define CONSILIUM_JSON_FROM(field) load(nlohmann_json_j.at(#field), nlohmann_json_t.field);

namespace consilium::trainer {
namespace {

constexpr RecordFormat work_format{"consilium.work", 1};

template <class Value>
void store(nlohmann::json& json, const Value& value) {
  json = value;
}

template <class Value>
void store(nlohmann::json& json, const std::optional<Value>& value) {
  if (value) json = *value;
}

template <class Value>
void load(const nlohmann::json& json, Value& value) {
  json.get_to(value);
}

template <class Value>
void load(const nlohmann::json& json, std::optional<Value>& value) {
  value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
}

bool is_sound(const Network& network) {
  std::vector<Shape> given, taken;
  for (const Trunk& trunk : network.trunks) {
    const std::vector<Node>& nodes = trunk.graph.nodes;
    if (trunk.frozen < 1 || trunk.frozen > std::ssize(nodes) || trunk.graph.outputs.size() != 1) return false;
    if (std::ranges::count(nodes, Op::Input, &Node::op) != 1) return false;
    if (nodes[0].shape != network.trunks[0].graph.nodes[0].shape) return false;
    given.push_back(nodes[trunk.graph.outputs[0]].shape);
  }
  for (const Node& node : network.head.nodes)
    if (node.op == Op::Input) taken.push_back(node.shape);
  return !given.empty() && given == taken && network.head.outputs.size() == 1;
}

}  // namespace

void to_json(nlohmann::json& json, const Graph& graph) { json = describe(graph); }
void from_json(const nlohmann::json& json, Graph& graph) {
  graph = parse_graph(json.get_ref<const std::string&>());
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON(Trunk, prefix, graph, frozen)
CONSILIUM_JSON(Augment, rotate, shift, zoom, shear, crop, brightness, hflip, vflip, fill, copies)
CONSILIUM_JSON(Output, model, epoch, predicts)
CONSILIUM_JSON(Recipe, first_epoch, epochs, batch, optimizer, lr, weight_decay, momentum, schedule, cycles,
               lr_decay, focal_gamma, class_weights, oversample, freeze_batch_norm, patience, replicas,
               augment)
CONSILIUM_JSON(TrunkWeights, file, is_model, identity)
CONSILIUM_JSON(NeuralFit, network, weights, start, recipe)
CONSILIUM_JSON(ClassicalFit, kind, pixels, histogram, mask_centre, neighbours, trees, min_leaf, min_split)
CONSILIUM_JSON(Fit, key, member, fold, phase, seed, height, width, positive, needs, outputs, test_augment,
               neural, classical)
CONSILIUM_JSON(FoldRows, train, validation, test)
CONSILIUM_JSON(Resources, device, precision, threads, share, cache_bytes, members_per_gpu, cuda_graphs,
               checkpoint_seconds, frozen_seconds)
CONSILIUM_JSON(Job, name, run, scratch, classes, labels, image_keys, data_digest, folds, networks, fits)
CONSILIUM_JSON(Work, folder, resources, jobs)
// NOLINTEND(bugprone-macro-parentheses)

void to_json(nlohmann::json& json, const Network& network) {
  json = {{"trunks", network.trunks}, {"head", network.head}};
}

void from_json(const nlohmann::json& json, Network& network) {
  json.at("trunks").get_to(network.trunks);
  json.at("head").get_to(network.head);
  if (!is_sound(network)) throw InputError("a network's trunks do not fit its head");
}

void write_work(const fs::path& path, const Work& work) { write_file(path, record_text(work_format, work)); }

Work read_work(const fs::path& path) {
  Work work;
  read_record(work_format, read_file(path), path, [&](const nlohmann::json& fields) { fields.get_to(work); });
  return work;
}

}  // namespace consilium::trainer
