#include "inference/overlay.h"

#include <algorithm>
#include <cmath>

#include "inference/batches.h"
#include "network/model_file.h"

namespace consilium::inference {
namespace {

constexpr size_t heat_size = size_t{trainer::heat_side} * trainer::heat_side;

/// Blue through green and yellow to red, for a level in [0, 1].
float colour(float level, int channel) {
  return std::clamp(1.5F - std::abs(3.5F * level - static_cast<float>(3 - channel)), 0.0F, 1.0F);
}

}  // namespace

std::vector<Heat> ask_heat(const Server& server, trainer::Request request, const fs::path& model_file) {
  request.models = {model_file};
  const std::vector<float> answer = server.ask(request);
  std::vector<Heat> maps;
  for (auto start = answer.begin(); start != answer.end(); start += heat_size)
    maps.emplace_back(start, start + heat_size);
  return maps;
}

void add_heat(Heat& sum, const Heat& heat, float peak) {
  sum.resize(heat.size());
  const float most = std::ranges::max(heat);
  for (size_t i = 0; i < heat.size() && most > 0; ++i) sum[i] += heat[i] * peak / most;
}

data::Image heat_image(const Heat& heat, int height, int width) {
  Heat levels;
  add_heat(levels, heat, 255);
  data::Image image{trainer::heat_side, trainer::heat_side};
  for (const float level : levels) image.pixels.push_back(static_cast<uint8_t>(std::lround(level)));
  return data::resize(image, height, width);
}

std::string overlay_png(const data::Image& image, const Heat& heat) {
  const data::Image levels = heat_image(heat, image.height, image.width);
  std::vector<uint8_t> rgb;
  rgb.reserve(3 * image.pixels.size());
  for (size_t i = 0; i < image.pixels.size(); ++i) {
    const float level = static_cast<float>(levels.pixels[i]) / 255;
    const float cover = std::min(level, 0.45F);
    for (int channel = 0; channel < 3; ++channel)
      rgb.push_back(
          static_cast<uint8_t>(std::lround(std::lerp(image.pixels[i], 255 * colour(level, channel), cover))));
  }
  return data::encode_png(rgb, image.height, image.width);
}

std::vector<std::string> grad_cam_overlays(const fs::path& model_file, std::span<const data::Image> images,
                                           std::span<const int> classes) {
  if (images.empty()) return {};
  const network::Shape shape = network::read_model(model_file).network.trunks.at(0).graph.nodes.at(0).shape;
  const Size size{shape.height, shape.width};
  const Batch batch = load_batch({size}, 0, images.size(), [&](size_t item) { return images[item]; });
  trainer::Request request = batch.request(trainer::Ask::explain, size);
  request.classes.assign(classes.begin(), classes.end());
  std::vector<std::string> overlays;
  for (const Heat& heat : ask_heat(Server("cpu", "fp32"), std::move(request), model_file))
    overlays.push_back(overlay_png(images[overlays.size()], heat));
  return overlays;
}

}  // namespace consilium::inference
