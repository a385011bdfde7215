#pragma once

#include <map>

#include "trainer/training/chunk_folder.h"
#include "trainer/training/frozen_pass.h"

namespace consilium::trainer {

/// A front's features for a list of views, computed chunk by chunk as they are asked for. Unless the list is
/// kept, its readers must pass through it together from start to end, and only their chunks are in memory.
class FeatureList {
 public:
  struct Options {
    Augment augment;
    bool keep = false;
    ChunkFolder* folder = nullptr;  ///< Shares chunks with other tasks.
    std::string name;               ///< Of all that decides the features, but the views.
    int workers = 1;
    Tick tick;
  };

  FeatureList(FrozenPass& pass, std::vector<View> views, Options options);

  /// Copies the features of `views` into the first rows of `outputs`, in the lane, which must be current.
  void gather(std::span<const View> views, std::span<const at::Tensor> outputs, const Lane& lane);

  /// Leaves every chunk in the folder that no other worker has or is computing.
  void extract();

  bool is_kept() const { return options_.keep; }

 private:
  std::span<const View> views_of(int chunk) const;
  std::string name_of(int chunk) const;
  const Chunk& fetch(int chunk);
  Chunk obtain(int chunk);
  std::optional<Chunk> try_to_make(int chunk);

  FrozenPass& pass_;
  std::vector<View> views_;
  std::vector<int> sorted_;  ///< Places in `views_`, by view.
  int chunks_;
  Options options_;
  std::map<int, Chunk> held_;
};

/// Copies images, each given as a chunk and a row of it, into the first rows of `outputs`.
void gather_rows(std::span<const std::pair<const Chunk*, int>> rows, std::span<const at::Tensor> outputs,
                 const Lane& lane);

}  // namespace consilium::trainer
