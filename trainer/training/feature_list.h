#pragma once

#include <map>

#include "trainer/training/chunk_folder.h"
#include "trainer/training/frozen_pass.h"

namespace consilium::trainer {

/// A frozen prefix's features for a list of examples, computed chunk by chunk as they are asked for. Unless
/// the list is kept, its readers must pass through it together from start to end, and only their chunks are
/// in memory.
class FeatureList {
 public:
  struct Options {
    study::Augment augment;
    bool keep = false;
    ChunkFolder* folder = nullptr;  ///< Shares chunks with other tasks.
    std::string name;               ///< Of all that decides the features, but the examples.
    int workers = 1;
    Tick tick;
  };

  FeatureList(FrozenPass& pass, std::vector<study::Example> examples, Options options);

  /// Copies the features of `examples` into the first rows of `outputs`, in the stream, which must be
  /// current.
  void gather(std::span<const study::Example> examples, std::span<const at::Tensor> outputs,
              const Stream& stream);

  /// Leaves every chunk in the folder that no other worker has or is computing.
  void extract();

  bool is_kept() const { return options_.keep; }

 private:
  std::span<const study::Example> examples_of(int chunk) const;
  std::string name_of(int chunk) const;
  const Chunk& fetch(int chunk);
  Chunk obtain(int chunk);
  std::optional<Chunk> try_to_make(int chunk);

  FrozenPass& pass_;
  std::vector<study::Example> examples_;
  std::vector<int> sorted_;  ///< Places in `examples_`, by example.
  int chunks_;
  Options options_;
  std::map<int, Chunk> held_;
};

/// Copies images, each given as a chunk and a row of it, into the first rows of `outputs`.
void gather_rows(std::span<const std::pair<const Chunk*, int>> rows, std::span<const at::Tensor> outputs,
                 const Stream& stream);

}  // namespace consilium::trainer
