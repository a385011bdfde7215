#include "inference/overlay.h"

#include <algorithm>
#include <cmath>

#include "data/images/prepare.h"

namespace consilium::inference {
namespace {

constexpr size_t heat_size = size_t{trainer::heat_side} * trainer::heat_side;

/// Blue through green and yellow to red, for a level in [0, 1].
float colour(float level, int channel) {
  return std::clamp(1.5F - std::abs(3.5F * level - static_cast<float>(3 - channel)), 0.0F, 1.0F);
}

/// From the frame that the network saw to the whole image.
Heat on_whole_image(const Heat& heat, const data::Framing& framing) {
  constexpr int side = trainer::heat_side;
  const auto& [shown, frame] = framing;
  const auto place = [](double share) { return std::clamp(static_cast<int>(share * side), 0, side - 1); };
  Heat whole(heat_size);
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const double y = (row + 0.5) / side, x = (column + 0.5) / side;
      if (y < shown.top || y > shown.top + shown.height || x < shown.left || x > shown.left + shown.width)
        continue;
      whole[row * side + column] =
          heat[place((y - frame.top) / frame.height) * side + place((x - frame.left) / frame.width)];
    }
  }
  return whole;
}

}  // namespace

std::vector<Heat> ask_heat(const Server& server, const Batch& batch, const fs::path& model_file,
                           const ModelInput& input, std::span<const int> classes, const std::string& layer) {
  trainer::Request request = batch.request(trainer::Ask::explain, input);
  request.classes.assign(classes.begin(), classes.end());
  request.layer = layer;
  request.models = {model_file};
  const std::vector<float> answer = server.ask(request);
  std::vector<Heat> maps;
  for (auto start = answer.begin(); start != answer.end(); start += heat_size) {
    const auto [height, width] = batch.sizes.at(maps.size());
    maps.push_back(on_whole_image({start, start + heat_size},
                                  data::framing(height, width, input.preprocess, input.height, input.width)));
  }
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

std::vector<std::string> grad_cam_overlays(const fs::path& model_file, const ModelInput& input,
                                           std::span<const MaskedImage> images, std::span<const int> classes,
                                           const study::Columns& columns) {
  if (images.empty()) return {};
  Batch batch = load_batch({input}, 0, images.size(), [&](size_t item) { return images[item]; });
  batch.columns = columns;
  std::vector<std::string> overlays;
  for (const Heat& heat : ask_heat(Server("cpu", "fp32"), batch, model_file, input, classes))
    overlays.push_back(overlay_png(images[overlays.size()].image, heat));
  return overlays;
}

}  // namespace consilium::inference
