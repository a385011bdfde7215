#pragma once

#include <functional>
#include <span>
#include <vector>

#include "study/fits/sampling.h"

namespace consilium::trainer {

/// Takes draws batch by batch.
struct Reader {
  std::vector<study::Draw> draws;  ///< Ascending.
  size_t batch = 1;
  size_t next = 0;
  std::function<void(std::span<const study::Example> examples, size_t first)> consume;
};

/// Runs the readers to their ends, always the one that is furthest behind. They thus pass through shared
/// features together, and their GPU work is launched in turns. Calls `before_batch` before each batch.
void interleave(std::vector<Reader> readers, const std::function<void()>& before_batch);

}  // namespace consilium::trainer
