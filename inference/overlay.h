#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "inference/batches.h"

namespace consilium::inference {

/// A heat map: heat_side x heat_side values that cover the whole image, none negative.
using Heat = std::vector<float>;

/// One network's Grad-CAM for each image of a batch, for its class. What the network's `input` cuts off is
/// cold.
std::vector<Heat> ask_heat(const Server& server, const Batch& batch, const fs::path& model_file,
                           const ModelInput& input, std::span<const int> classes,
                           const std::string& layer = {});

/// Adds `heat`, scaled to that peak, to `sum`, which may be empty.
void add_heat(Heat& sum, const Heat& heat, float peak);

/// The heat at the image's size, scaled so that its peak is 255.
data::Image heat_image(const Heat& heat, int height, int width);

/// The bytes of a PNG file: the image, coloured where it is hot.
std::string overlay_png(const data::Image& image, const Heat& heat);

/// Grad-CAM overlays by one network's model file, at its last feature maps: a PNG file's bytes for each
/// image, at that image's size. `images` are as a store gives them, and `classes` holds the class to explain
/// for each. Starts a worker on the CPU, so make one call for all the images.
std::vector<std::string> grad_cam_overlays(const fs::path& model_file, const ModelInput& input,
                                           std::span<const MaskedImage> images, std::span<const int> classes,
                                           const study::Columns& columns = {});

}  // namespace consilium::inference
