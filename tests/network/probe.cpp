// Lets the Python tests reach the zoo. Prints JSON.
//   table                      every backbone's row
//   operators                  every operator's name
//   onnx GRAPH WEIGHTS OUT     a graph's text, or the file that holds it, as an ONNX file
//   convert FILE OUT           any file of tensors, as safetensors
//   load BACKBONE FILE OUT     the backbone's tensors from a state dict; HEIGHT WIDTH may follow
//   fetch BACKBONE [FOLDER]    the path of its published weights
//   stock BACKBONE FOLDER      the same, with a copy in the folder
//   release URL                fetches weights that are not on the hub
//   classical SPEC.json        test probabilities of each fold
//   fuzz FILE ROUNDS           reads damaged copies of a file of tensors, or of a .pt2 for 16 x 16 pixels
//   exported FILE H W OUT      a .pt2 file's graph as text, with its tensors as safetensors

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/random.h"
#include "network/hub/hub.h"
#include "network/onnx_layers.h"
#include "network/operators/operator.h"
#include "network/pt2/exported.h"
#include "network/state_dict.h"
#include "network/tensors/array_formats.h"
#include "study/fits/json.h"
#include "trainer/classical/classical.h"

namespace consilium::trainer {
namespace {

using nlohmann::json;

json table() {
  json rows;
  for (const network::Backbone& row : network::backbones()) {
    rows[row.name] = {{"timm_name", row.timm_name},
                      {"repository", row.repository},
                      {"url", row.url},
                      {"mean", row.normalisation.mean},
                      {"deviation", row.normalisation.deviation},
                      {"classifier", row.classifier},
                      {"patch", row.patch},
                      {"classic", row.family == network::Family::Classic}};
  }
  return rows;
}

json operator_names() {
  json names;
  for (const network::Operator* row : network::operators()) names.push_back(row->name);
  return names;
}

network::Graph graph_in(const std::string& text_or_file) {
  return network::parse_graph(text_or_file.starts_with('/') ? read_file(text_or_file) : text_or_file);
}

json write_onnx(const network::Graph& graph, const fs::path& weights, const fs::path& path) {
  network::onnx::Writer writer;
  const network::Shape shape = graph.nodes[graph.outputs.at(0)].shape;
  writer.output("output", network::onnx::add_layers(writer, graph, network::read_arrays(weights))[0],
                {shape.channels, shape.height, shape.width});
  writer.save(path, 1 << 30);
  return path;
}

json classical(const fs::path& path) {
  const json spec = json::parse(read_file(path));
  study::Job job{.run = path.parent_path(),
                 .scratch = path.parent_path(),
                 .targets = targets::Targets::of_classes(spec.at("classes"), spec.at("labels"))};
  json settings = study::ClassicalFit{};
  settings.update(spec.at("settings"));
  study::Fit fit{.height = spec.at("height"),
                 .width = spec.at("width"),
                 .outputs = {{"model"}},
                 .classical = settings.get<study::ClassicalFit>()};
  fs::remove(study::pixels_path(job, fit.height, fit.width));
  fs::create_symlink(spec.at("pixels"), study::pixels_path(job, fit.height, fit.width));
  for (const json& fold : spec.at("folds"))
    job.folds.push_back({.train = fold.at("train"), .test = fold.at("test")});
  json scores;
  for (; fit.fold < std::ssize(job.folds); ++fit.fold)
    scores.push_back(fit_classical(job, fit, available_cores(), {}).scores.at(0).test);
  return scores;
}

std::string damaged(std::string bytes, Key key) {
  for (uint64_t i = 0; i <= key.below(3) && !bytes.empty(); ++i) {
    const Key edit = key.with(i);
    const size_t at = edit.with("at").below(bytes.size());
    const char other = bytes[edit.with("from").below(bytes.size())];
    const double kind = edit.with("kind").uniform();
    if (kind < 0.8)
      bytes[at] = kind < 0.4 ? other : static_cast<char>(edit.bits());
    else if (kind < 0.9)
      bytes.insert(at, 1 + edit.below(8), other);
    else
      bytes.erase(at, kind < 0.98 ? 1 + edit.below(8) : bytes.size());
  }
  return bytes;
}

/// Anything but a sound result or Unreadable ends the program.
json fuzz(const fs::path& path, int rounds) {
  const std::string original = read_file(path);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string bytes = damaged(original, Key(round));
    try {
      for (const auto& [name, array] :
           (network::is_torch_file(bytes) ? network::parse_torch(bytes) : network::parse_safetensors(bytes))
               .tensors) {
        if (array.bytes.size() != network::element_count(array.shape) * network::element_size(array.element))
          throw std::logic_error("unsound tensor");
        digest(array.bytes);
      }
    } catch (const network::Unreadable&) {
      ++refused;
    }
  }
  return refused;
}

/// Changed digits leave the JSON whole, and so reach all that reads it.
json fuzz_exported(const fs::path& path, int rounds) {
  const std::string original = read_file(path);
  int refused = 0;
  for (int round = 0; round < rounds; ++round) {
    std::string bytes = round % 4 == 0 ? damaged(original, Key(round)) : original;
    for (int edit = 0; round % 4 != 0 && edit <= round % 3; ++edit) {
      const Key key = Key(round).with(edit);
      const size_t at = bytes.find_first_of("0123456789", key.below(bytes.size()));
      if (at != std::string::npos) bytes[at] = static_cast<char>('0' + key.with("digit").below(10));
    }
    try {
      network::parse_graph(network::describe(network::parse_exported(bytes, {16, 16})));
    } catch (const network::Unreadable&) {
      ++refused;
    }
  }
  return refused;
}

json exported(const std::vector<std::string>& words) {
  const network::Graph graph =
      network::exported_graph(words.at(1), {std::stoi(words.at(2)), std::stoi(words.at(3))});
  network::write_arrays(words.at(4), network::exported_weights(words[1], graph));
  return network::describe(graph);
}

json answer(const std::vector<std::string>& words) {
  const std::string& command = words.at(0);
  if (command == "table") return table();
  if (command == "operators") return operator_names();
  if (command == "onnx") return write_onnx(graph_in(words.at(1)), words.at(2), words.at(3));
  if (command == "classical") return classical(words.at(1));
  if (command == "fuzz")
    return (network::is_exported(words.at(1)) ? fuzz_exported : fuzz)(words[1], std::stoi(words.at(2)));
  if (command == "exported") return exported(words);
  if (command == "release")
    return network::fetch_weights(network::hub_from_environment(), {.name = "released", .url = words.at(1)});
  if (command == "convert") {
    network::write_arrays(words.at(2), network::read_arrays(words.at(1)));
    return words[2];
  }
  const network::Backbone& backbone = network::find_backbone(words.at(1));
  if (command == "load") {
    const auto side = [&](size_t word) { return word < words.size() ? std::stoi(words[word]) : 224; };
    network::Graph graph = network::backbone_graph(backbone, side(4), side(5));
    network::add_own_pool(graph, backbone);
    network::write_arrays(words.at(3), network::read_state_dict(words.at(2), graph));
    return words[3];
  }
  const network::Hub hub = network::hub_from_environment(words.size() > 2 ? words[2] : "");
  return command == "stock" ? network::stock_weights(hub, backbone) : network::fetch_weights(hub, backbone);
}

}  // namespace
}  // namespace consilium::trainer

int main(int argc, char** argv) {
  return consilium::exit_status_of([&] {
    std::cout << consilium::trainer::answer({argv + 1, argv + argc}) << '\n';
    return 0;
  });
}
