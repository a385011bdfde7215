#include "network/zoo/assemble.h"

#include <algorithm>
#include <format>
#include <set>

#include "network/blocks.h"
#include "network/builder.h"
#include "network/pt2/exported.h"
#include "network/zoo/backbones.h"

namespace consilium::network {
namespace {

void require_one_of(const char* what, const std::string& name, const std::vector<std::string>& known) {
  if (std::ranges::find(known, name) == known.end()) throw unknown_name(what, name, known);
}

void check(const NetworkSpec& spec) {
  const HeadSpec& head = spec.head;
  require_one_of("pool", head.pool, {"average", "max", "flatten"});
  require_one_of("activation", head.activation, {"relu", "gelu"});
  require_one_of("fusion", spec.fusion, {"concatenate", "sum"});
  if (spec.trunks.empty() && spec.columns.empty())
    throw InputError("a network needs a backbone or another member to build on");
  for (const TrunkSpec& trunk : spec.trunks)
    if (std::ranges::count(spec.trunks, trunk.name, &TrunkSpec::name) > 1)
      throw InputError("'" + trunk.name + "' is listed twice");
  if (spec.mean.size() == 2 || spec.deviation.size() == 2)
    throw InputError("mean and deviation each take one number, or three: one for each colour");
  if (spec.standardise && !(spec.mean.empty() && spec.deviation.empty()))
    throw InputError(
        "standardise takes each image's own mean and deviation; leave out either it or those keys");
  if (spec.projection < 0 || std::ranges::any_of(head.hidden, [](int width) { return width < 1; }))
    throw InputError("the width of a hidden layer or a projection must be at least 1");
  if (head.dropout.size() > 1 && head.dropout.size() != head.hidden.size() + 1)
    throw InputError(std::format(
        "dropout has {} rates; give one, or {}: one before each hidden layer and one before the classifier",
        head.dropout.size(), head.hidden.size() + 1));
  if (!std::ranges::all_of(head.dropout, [](float rate) { return rate >= 0 && rate < 1; }))
    throw InputError("a dropout rate must be at least 0 and below 1");
}

bool is_summed(const NetworkSpec& spec) { return spec.fusion == "sum" && spec.trunks.size() > 1; }

bool is_lone_backbone(const NetworkSpec& spec) { return spec.trunks.size() == 1 && !spec.trunks[0].network; }

Shape features_of(const Graph& graph) { return graph.nodes[graph.outputs[0]].shape; }

int add_pool(Builder& net, const std::string& name, int x, const std::string& pool) {
  if (pool == "flatten") return net.flatten(name, x);
  return pool == "max" ? net.max_pool(name, x, net.whole(x)) : net.average_pool(name, x, net.whole(x));
}

/// `count`, moved on over the nodes without parameters that follow, to where the fewest values cross the cut.
int best_cut(const Graph& graph, int count) {
  const auto crossing = [&](int at) {
    int64_t values = 0;
    for (const int output : cut(graph, at).frozen_prefix.outputs) values += graph.nodes[output].shape.size();
    return values;
  };
  int best = count;
  for (; count < std::ssize(graph.nodes) && parameters_of(graph, graph.nodes[count]).empty(); ++count)
    if (crossing(count + 1) <= crossing(best)) best = count + 1;
  return best;
}

Backbone normalised_as(const NetworkSpec& spec, Backbone backbone) {
  for (size_t c = 0; c < 3; ++c) {
    if (!spec.mean.empty()) backbone.normalisation.mean[c] = spec.mean[c % spec.mean.size()];
    if (!spec.deviation.empty())
      backbone.normalisation.deviation[c] = spec.deviation[c % spec.deviation.size()];
  }
  return backbone;
}

Graph named_graph(const NetworkSpec& spec, const std::string& name, bool own_pool) {
  const Backbone backbone = normalised_as(spec, find_backbone(name));
  Graph graph = backbone_graph(backbone, spec.height, spec.width, spec.standardise);
  if (own_pool) add_own_pool(graph, backbone);
  return graph;
}

/// The first parameter that `second` trains and `first` has too. Empty if there is none.
std::string common_parameter(const Graph& first, const Graph& second) {
  std::set<std::string> names;
  for (const Parameter& parameter : parameters_of(first)) names.insert(parameter.name);
  for (const Node& node : second.nodes) {
    const std::vector<Parameter> parameters = parameters_of(second, node);
    const ParameterSpecs specs = node.op->parameters(node, input_shapes(second, node));
    for (size_t i = 0; i < specs.size(); ++i)
      if (specs[i].trains && names.contains(parameters[i].name)) return parameters[i].name;
  }
  return "";
}

void refuse_parted_parameter(const Trunk& trunk, const std::string& freeze) {
  const Cut parts = cut(trunk.graph, trunk.frozen);
  if (const std::string name = common_parameter(parts.frozen_prefix, parts.back); !name.empty())
    throw InputError(
        std::format("layers before and after '{}' share '{}', so freeze them all or none", freeze, name));
}

Trunk backbone_trunk(const NetworkSpec& spec, const TrunkSpec& source) {
  const bool exported = is_exported(source.name);
  const bool own_pool = !exported && !is_summed(spec) && spec.head.pool == "average";
  Trunk trunk{.graph = exported ? exported_graph(source.name, {spec.height, spec.width, spec.mean,
                                                               spec.deviation, spec.standardise})
                                : named_graph(spec, source.name, own_pool)};
  Graph& graph = trunk.graph;
  if (source.freeze == "backbone")
    trunk.frozen = static_cast<int>(graph.nodes.size());
  else if (!source.freeze.empty())
    trunk.frozen = find_layer(graph, source.freeze) + 1;
  if (!is_summed(spec) && !own_pool) {
    Builder net;
    const int pooled = add_pool(net, "global_pool", net.input(features_of(graph)), spec.head.pool);
    graph.outputs = append(graph, net.finish({pooled}), graph.outputs, "");
  }
  trunk.frozen = best_cut(graph, trunk.frozen);
  if (exported) refuse_parted_parameter(trunk, source.freeze);
  if (spec.drop_path > 0) add_drop_paths(trunk, spec.drop_path);
  return trunk;
}

Trunk member_trunk(const NetworkSpec& spec, const TrunkSpec& source) {
  const Graph whole = join(*source.network);
  const Shape image = whole.nodes[0].shape;
  if (image.height != spec.height || image.width != spec.width)
    throw InputError(
        std::format("the member '{}' has the size [{}, {}], so one that builds on it needs that size too",
                    source.name, image.height, image.width));
  int count = static_cast<int>(whole.nodes.size()) - 1;
  if (whole.nodes[count - 1].is(op::dropout)) --count;
  return {.graph = cut(whole, count).frozen_prefix, .frozen = count};
}

/// A transformer's grid of patches is finer than a convolutional map at every size, so it is averaged down
/// to the smallest of the maps.
std::vector<int> coarsened(Builder& net, const std::vector<Trunk>& trunks, std::vector<int> maps) {
  const Shape least =
      net.shape(std::ranges::min(maps, {}, [&](int x) { return net.shape(x).height * net.shape(x).width; }));
  for (size_t i = 0; i < maps.size(); ++i) {
    const Shape grid = net.shape(maps[i]);
    const int stride = std::min(grid.height / least.height, grid.width / least.width);
    const Kernel kernel{grid.height - (least.height - 1) * stride, grid.width - (least.width - 1) * stride,
                        stride};
    if (trunks[i].graph.nodes.back().is(op::tokens) && stride > 0 && kernel != Kernel{})
      maps[i] = net.average_pool("head.coarsen." + std::to_string(i), maps[i], kernel);
  }
  return maps;
}

int sum_of_projections(Builder& net, const NetworkSpec& spec, const std::vector<int>& maps) {
  const Shape first = net.shape(maps[0]);
  int narrowest = first.channels;
  for (size_t i = 0; i < maps.size(); ++i) {
    const Shape map = net.shape(maps[i]);
    if (map.height != first.height || map.width != first.width)
      throw InputError(std::format(
          "a sum needs maps of one size, but {} gives {} x {} and {} gives {} x {}; "
          "choose another image size, or concatenate",
          spec.trunks[0].name, first.height, first.width, spec.trunks[i].name, map.height, map.width));
    narrowest = std::min(narrowest, map.channels);
  }
  const int channels = spec.projection > 0 ? spec.projection : narrowest;
  int sum = 0;
  for (size_t i = 0; i < maps.size(); ++i) {
    const int projected =
        net.convolution("head.project." + std::to_string(i), maps[i], channels, square(1), {.bias = true});
    sum = i == 0 ? projected : net.add("head.sum", projected, sum);
  }
  return sum;
}

std::string classifier_name(const NetworkSpec& spec) {
  const HeadSpec& head = spec.head;
  const bool as_timm = is_lone_backbone(spec) && !is_exported(spec.trunks[0].name) && spec.columns.empty() &&
                       head.pool == "average" && !head.batch_norm && head.hidden.empty();
  const std::string_view name = as_timm ? find_backbone(spec.trunks[0].name).classifier : "";
  return std::string(name.empty() ? "head.classifier" : name);
}

Graph build_head(const NetworkSpec& spec, const std::vector<Trunk>& trunks) {
  const HeadSpec& head = spec.head;
  Builder net;
  std::vector<int> features(trunks.size());
  for (size_t i = 0; i < trunks.size(); ++i) features[i] = net.input(features_of(trunks[i].graph));
  if (is_summed(spec)) {
    const auto maps_end = features.begin() + std::ssize(spec.trunks);
    features[0] = add_pool(
        net, "head.pool", sum_of_projections(net, spec, coarsened(net, trunks, {features.begin(), maps_end})),
        head.pool);
    features.erase(features.begin() + 1, maps_end);
  }
  int x = features.size() > 1 ? net.concatenate("head.concatenate", features) : features[0];
  const bool name_taken = trunks[0].prefix + trunks[0].graph.nodes.back().name == "head.norm";
  if (head.batch_norm) x = net.batch_norm(name_taken ? "head.batch_norm" : "head.norm", x);

  const auto drop = [&](size_t layer, int from) {
    const float rate = head.dropout.empty() ? 0 : head.dropout[std::min(layer, head.dropout.size() - 1)];
    return rate > 0 ? net.dropout("head.dropout." + std::to_string(layer), from, rate) : from;
  };
  for (size_t i = 0; i < head.hidden.size(); ++i) {
    const std::string name = "head.hidden." + std::to_string(i);
    x = net.linear(name, drop(i, x), head.hidden[i]);
    x = net.layer({&find_operator(head.activation), name + ".act", {x}});
  }
  return net.finish({net.linear(classifier_name(spec), drop(head.hidden.size(), x), spec.classes)});
}

}  // namespace

Network assemble(const NetworkSpec& spec) {
  check(spec);
  Network network;
  for (const TrunkSpec& source : spec.trunks) {
    network.trunks.push_back(source.network ? member_trunk(spec, source) : backbone_trunk(spec, source));
    // A file's name is no part of a fit's key.
    const bool is_file = !source.network && is_exported(source.name);
    if (!is_lone_backbone(spec))
      network.trunks.back().prefix =
          is_file ? std::format("backbone{}.", network.trunks.size() - 1) : source.name + ".";
  }
  network.trunks.insert(network.trunks.end(), spec.columns.begin(), spec.columns.end());
  network.head = build_head(spec, network.trunks);
  if (is_lone_backbone(spec) && !common_parameter(network.trunks[0].graph, network.head).empty())
    network.trunks[0].prefix = "backbone0.";
  return network;
}

}  // namespace consilium::network
