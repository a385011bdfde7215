#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/images/image.h"
#include "inference/server.h"
#include "inference/trained.h"

namespace consilium::inference {

/// Some images, as the models take them.
struct Batch {
  std::vector<size_t> items;               ///< Their positions among all the images.
  std::vector<std::pair<int, int>> sizes;  ///< The height and width of each, as it was loaded.
  std::map<ModelInput, std::string> pixels;
  study::Columns columns;

  /// With the images in that form, and no models yet.
  trainer::Request request(trainer::Ask ask, const ModelInput& input) const;
};

/// Gives an image, or nothing to leave it out. Called from several threads.
using ImageLoader = std::function<std::optional<MaskedImage>(size_t item)>;

/// The items from `first` up to `end`.
Batch load_batch(const std::vector<ModelInput>& inputs, size_t first, size_t end, const ImageLoader& load);

/// Starts a worker and calls `use` for batches of at most `most` of the `count` images, in order and in
/// bounded memory. A batch loads while the worker starts, or while the one before is in use.
void for_each_batch(const Trained& trained, size_t count, size_t most, const ImageLoader& load,
                    const study::Columns& columns,
                    const std::function<void(const Server&, const Batch&)>& use);

/// Each part's probabilities, by model and fold.
using PartScores = std::map<std::pair<std::string, int>, statistics::Probabilities>;

/// Adds the batch's rows to `scores`.
void score_batch(const Server& server, const Trained& trained, const Batch& batch, PartScores& scores);

/// A model's probabilities, as fitted, in the chosen fold or as the mean of all.
statistics::Probabilities combined(const Trained& trained, const std::string& model,
                                   const PartScores& scores);

struct Scored {
  std::vector<size_t> items;  ///< Those that were not left out.
  PartScores scores;
};
Scored score_images(const Trained& trained, size_t count, const ImageLoader& load,
                    const study::Columns& columns);

}  // namespace consilium::inference
