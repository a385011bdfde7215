#include <algorithm>
#include <queue>

#include "base/damaged.h"
#include "base/digest.h"
#include "trainer/classical/dot_products.h"
#include "trainer/classical/kinds.h"
#include "trainer/classical/table.h"

// With q' = q - 128, |a - q|^2 = sum(a * (a - 256)) - 2 a.q' + |q|^2. The first term is saved with each row,
// the second multiplies unsigned by signed bytes as processors do fastest, and the third changes no ranking.
namespace consilium::trainer {
namespace {

/// Queries, training rows and features are taken in blocks that stay in the processor's caches.
constexpr size_t query_block = 32, row_block = 64, feature_block = 4096;
static_assert(feature_block <= longest_dot && query_block % dot_tile == 0 && row_block % dot_tile == 0);

struct Memory {
  std::span<const uint8_t> rows;
  std::span<const int64_t> offsets;
  targets::Targets targets;
  size_t features;
};

targets::Targets targets_in(const Learned& model) {
  if (!model.arrays.tensors.contains("findings")) {
    const auto labels =
        values_of<int32_t>(network::tensor_of(model.arrays, "labels", network::Element::Int32, model.path));
    return targets::Targets::of_classes(model.about.classes, {labels.begin(), labels.end()});
  }
  const auto values =
      values_of<float>(network::tensor_of(model.arrays, "findings", network::Element::Float32, model.path));
  return {targets::Link::sigmoid, model.about.classes, {values.begin(), values.end()}};
}

Memory memory_of(const Learned& model, size_t features) try {
  Memory memory{
      values_of<uint8_t>(network::tensor_of(model.arrays, "rows", network::Element::UInt8, model.path)),
      values_of<int64_t>(network::tensor_of(model.arrays, "offsets", network::Element::Int64, model.path)),
      targets_in(model), features};
  const size_t count = memory.targets.size();
  if (count == 0 || memory.rows.size() != count * features || memory.offsets.size() != count ||
      model.about.settings.neighbours < 1)
    throw std::invalid_argument("the rows do not fit");
  return memory;
} catch (const std::invalid_argument&) {
  throw Damaged(model.path.string() + " is damaged: its rows and labels do not agree");
}

/// One block of queries, less 128.
struct Queries {
  size_t stride;
  std::vector<uint8_t> bytes;

  // The padding keeps rows whose length is a power of two out of each other's cache sets.
  Queries(const Samples& samples, size_t first, size_t count)
      : stride((samples.features / 128 + 1) * 128 + 64), bytes(query_block * stride) {
    for (size_t i = 0; i < count; ++i) samples.read(first + i, &bytes[i * stride]);
    for (uint8_t& value : bytes) value ^= 0x80;
  }
  const int8_t* at(size_t query, size_t feature) const {
    return reinterpret_cast<const int8_t*>(&bytes[query * stride + feature]);
  }
};

using Products = std::array<std::array<int64_t, query_block>, row_block>;

Products multiply(const Memory& memory, size_t first, size_t rows, const Queries& queries, size_t count) {
  Products products{};
  for (size_t start = 0; start < memory.features; start += feature_block) {
    for (size_t row = 0; row < rows; row += dot_tile) {
      std::array<const uint8_t*, dot_tile> left{};
      for (size_t i = 0; i < dot_tile; ++i)
        left[i] = &memory.rows[(first + std::min(row + i, rows - 1)) * memory.features + start];
      for (size_t query = 0; query < count; query += dot_tile) {
        std::array<const int8_t*, dot_tile> right{};
        for (size_t j = 0; j < dot_tile; ++j) right[j] = queries.at(query + j, start);
        const auto sums = dot_products(left, right, std::min(feature_block, memory.features - start));
        for (size_t k = 0; k < sums.size(); ++k)
          products[row + k / dot_tile][query + k % dot_tile] += sums[k];
      }
    }
  }
  return products;
}

/// (distance, row), with the farthest on top.
using Nearest = std::priority_queue<std::pair<int64_t, size_t>>;

std::vector<Nearest> search(const Memory& memory, const Queries& queries, size_t count, size_t wanted) {
  std::vector<Nearest> nearest(count);
  for (size_t first = 0; first < memory.offsets.size(); first += row_block) {
    const size_t rows = std::min(row_block, memory.offsets.size() - first);
    const Products products = multiply(memory, first, rows, queries, count);
    for (size_t row = 0; row < rows; ++row) {
      for (size_t query = 0; query < count; ++query) {
        const std::pair found{memory.offsets[first + row] - 2 * products[row][query], first + row};
        if (nearest[query].size() == wanted && nearest[query].top() < found) continue;
        if (nearest[query].size() == wanted) nearest[query].pop();
        nearest[query].push(found);
      }
    }
  }
  return nearest;
}

}  // namespace

network::Arrays fit_neighbours(const TrainingSet& training_set, const ThreadPool& pool) {
  const int64_t count = training_set.samples.count, features = training_set.samples.features;
  const std::shared_ptr<uint8_t> table = allocate_table(count * features, training_set.scratch);
  std::vector<int64_t> offsets(count);
  pool.run(count, [&](size_t row) {
    const std::span values(table.get() + row * features, features);
    training_set.samples.read(row, values.data());
    int64_t offset = 0;
    for (const int value : values) offset += value * (value - 256);
    offsets[row] = offset;
  });
  network::Arrays model{
      {{"rows",
        {network::Element::UInt8,
         {count, features},
         bytes_of(std::span(table.get(), count * features)),
         table}},
       {"offsets", network::own_array(network::Element::Int64, {count}, std::string(bytes_of(offsets)))}}};
  const targets::Targets& targets = training_set.targets;
  if (targets.link() == targets::Link::softmax)
    model.tensors["labels"] =
        network::own_array(network::Element::Int32, {count}, std::string(bytes_of(targets.class_indices())));
  else
    model.tensors["findings"] = network::own_array(network::Element::Float32, {count, targets.width()},
                                                   std::string(bytes_of(targets.packed())));
  return model;
}

std::vector<float> predict_neighbours(const Learned& model, const Samples& samples, const ThreadPool& pool) {
  const Memory memory = memory_of(model, samples.features);
  const std::vector<float> means = prevalences(memory.targets);
  const size_t wanted = std::min<size_t>(model.about.settings.neighbours, memory.offsets.size());
  std::vector<float> scores(samples.count * means.size());
  pool.run((samples.count + query_block - 1) / query_block, [&](size_t block) {
    const size_t first = block * query_block, count = std::min(query_block, samples.count - first);
    float* into = &scores[first * means.size()];
    for (Nearest& nearest : search(memory, Queries(samples, first, count), count, wanted)) {
      std::vector<int> rows;
      for (; !nearest.empty(); nearest.pop()) rows.push_back(static_cast<int>(nearest.top().second));
      into = std::ranges::copy(prevalences(memory.targets.select(rows), means), into).out;
    }
  });
  return scores;
}

}  // namespace consilium::trainer
