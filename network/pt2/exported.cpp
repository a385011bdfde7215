#include "network/pt2/exported.h"

#include "network/int8_layers.h"
#include "network/operators/operator.h"
#include "network/pt2/trace.h"

namespace consilium::network {
namespace {

Node colour_for(const ExportedInput& input, int channels) {
  Node colour{.op = &op::colour, .name = users_input, .standardise = input.standardise};
  if (input.standardise) return colour;
  if (channels == 1 && (input.mean.size() > 1 || input.deviation.size() > 1))
    throw Unreadable("it takes one channel, so mean and deviation each take one number");
  using Numbers = std::vector<float>;
  const auto spread = [&](const Numbers& given, const Numbers& imagenet, float average) {
    const Numbers numbers = !given.empty() ? given : channels == 3 ? imagenet : Numbers{average};
    return std::array{numbers[0], numbers[1 % numbers.size()], numbers.back()};
  };
  colour.mean = spread(input.mean, {0.485F, 0.456F, 0.406F}, 0.449F);
  colour.deviation = spread(input.deviation, {0.229F, 0.224F, 0.225F}, 0.226F);
  return colour;
}

Arrays tensors_of(const pt2::Archive& archive, const Graph& graph) {
  Arrays arrays;
  for (const auto& [name, shape] : parameters_of(graph)) {
    arrays.tensors[name] = archive.tensor(name);
    if (arrays.tensors[name].shape != shape)
      throw Unreadable("its tensor '" + name + "' does not fit its graph");
  }
  return arrays;
}

auto with_file(const fs::path& path, const auto& read) {
  if (std::error_code absent; !fs::is_regular_file(path, absent))
    throw InputError("there is no exported network " + path.string());
  try {
    return read(std::make_shared<const MappedFile>(path));
  } catch (const Unreadable& error) {
    throw InputError("cannot use " + path.string() + ": " + error.what());
  }
}

}  // namespace

Graph parse_exported(std::string_view file, const ExportedInput& input) {
  const pt2::Archive archive(file);
  archive.verify();
  try {
    pt2::Trace trace = pt2::read_trace(archive, input.height, input.width);
    pt2::remove_writes(trace);
    pt2::simplify(trace);
    pt2::follow_images(trace);
    Graph graph = pt2::to_graph(trace, colour_for(input, trace.channels));
    tensors_of(archive, graph);
    return graph;
  } catch (const InputError& error) {
    throw Unreadable(error.what());
  } catch (const std::out_of_range&) {
    throw Unreadable("its graph is damaged");
  }
}

Graph exported_graph(const fs::path& path, const ExportedInput& input) {
  return with_file(path, [&](const auto& file) { return parse_exported(file->bytes(), input); });
}

std::array<int, 2> exported_size(const fs::path& path) {
  return with_file(path, [](const auto& file) {
    const pt2::Archive archive(file->bytes());
    archive.verify();
    return pt2::fixed_size(archive);
  });
}

Arrays exported_weights(const fs::path& path, const Graph& graph) {
  return with_file(path, [&](const auto& file) {
    Arrays arrays = tensors_of(pt2::Archive(file->bytes()), graph);
    for (auto& [name, array] : arrays.tensors) keep_alive(array, file);
    return arrays;
  });
}

}  // namespace consilium::network
