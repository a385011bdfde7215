#include "trainer/training/feature_list.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <set>
#include <thread>

#include "base/digest.h"
#include "trainer/engine/launch.h"

namespace consilium::trainer {

void gather_rows(std::span<const std::pair<const Chunk*, int>> rows, std::span<const at::Tensor> outputs,
                 const Stream& stream) {
  std::set<const Chunk*> borrowed;
  for (const auto& [chunk, row] : rows) {
    if (borrowed.insert(chunk).second) stream.borrow(chunk->tensors, chunk->ready);
  }
  for (size_t output = 0; output < outputs.size(); ++output) {
    for (size_t begin = 0; begin < rows.size(); begin += kernels::images_per_launch) {
      const size_t count = std::min<size_t>(kernels::images_per_launch, rows.size() - begin);
      const at::Tensor target = outputs[output].narrow(0, begin, count).flatten(1);
      KernelLaunch on(target);
      kernels::Gather kernel{.to = on(target)};
      for (size_t i = 0; i < count; ++i) {
        const auto& [chunk, row] = rows[begin + i];
        kernel.from[i] = static_cast<const char*>(chunk->tensors[output].const_data_ptr()) +
                         row * target.size(1) * target.element_size();
      }
      on.map(kernel);
    }
  }
}

FeatureList::FeatureList(FrozenPass& pass, std::vector<study::Example> examples, Options options)
    : pass_(pass),
      examples_(std::move(examples)),
      sorted_(examples_.size()),
      chunks_((examples_.size() + pass.chunk_size() - 1) / pass.chunk_size()),
      options_(std::move(options)) {
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::stable_sort(sorted_, {}, [&](int place) { return examples_[place]; });
}

void FeatureList::gather(std::span<const study::Example> examples, std::span<const at::Tensor> outputs,
                         const Stream& stream) {
  if (examples.empty()) return;
  std::vector<int> places;
  for (const study::Example& example : examples) {
    const auto found =
        std::ranges::lower_bound(sorted_, example, {}, [&](int place) { return examples_[place]; });
    TORCH_INTERNAL_ASSERT(found != sorted_.end() && examples_[*found] == example);
    places.push_back(*found);
  }
  const int size = pass_.chunk_size();
  // The reader that is furthest behind always goes first, so no one needs the chunks before its own.
  if (!options_.keep) held_.erase(held_.begin(), held_.lower_bound(std::ranges::min(places) / size));
  std::vector<std::pair<const Chunk*, int>> rows;
  rows.reserve(places.size());
  for (const int place : places) rows.emplace_back(&fetch(place / size), place % size);
  gather_rows(rows, outputs, stream);
}

void FeatureList::extract() {
  for (int chunk = 0; chunk < chunks_; ++chunk) {
    options_.tick();
    try_to_make(chunk);
  }
}

std::span<const study::Example> FeatureList::examples_of(int chunk) const {
  const auto rest = std::span(examples_).subspan(size_t{1} * chunk * pass_.chunk_size());
  return rest.first(std::min<size_t>(rest.size(), pass_.chunk_size()));
}

std::string FeatureList::name_of(int chunk) const {
  std::string inputs = options_.name;
  for (const study::Example& example : examples_of(chunk))
    inputs += std::format(" {}:{}", example.image, example.augmentation);
  return digest(inputs);
}

const Chunk& FeatureList::fetch(int chunk) {
  const auto held = held_.find(chunk);
  return held != held_.end() ? held->second : held_[chunk] = obtain(chunk);
}

Chunk FeatureList::obtain(int chunk) {
  options_.tick();
  if (!options_.folder) return pass_.compute(examples_of(chunk), options_.augment);
  const std::string name = name_of(chunk);
  const int last_ahead = std::min(chunks_ - 1, chunk + 2 * options_.workers);
  for (int ahead = chunk;; options_.tick()) {
    if (const auto file = options_.folder->find(name)) return pass_.load(*file, examples_of(chunk).size());
    if (auto made = try_to_make(chunk)) return *made;
    // Another worker is at it. Rather than wait, compute a chunk that both will need next.
    if (ahead < last_ahead) {
      try_to_make(++ahead);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

std::optional<Chunk> FeatureList::try_to_make(int chunk) {
  std::optional<Chunk> made;
  std::vector<at::Tensor> on_host;
  options_.folder->make(name_of(chunk), [&] {
    made = pass_.compute(examples_of(chunk), options_.augment);
    on_host = pass_.on_host(*made);
    std::vector<std::string_view> pieces;
    pieces.reserve(on_host.size());
    for (const at::Tensor& tensor : on_host)
      pieces.emplace_back(static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes());
    return pieces;
  });
  return made;
}

}  // namespace consilium::trainer
