#include "trainer/training/interleave.h"

#include <algorithm>

namespace consilium::trainer {

void interleave(std::vector<Reader> readers, const std::function<void()>& before_batch) {
  std::vector<study::Example> examples;
  while (true) {
    std::erase_if(readers, [](const Reader& reader) { return reader.next >= reader.draws.size(); });
    if (readers.empty()) return;
    before_batch();
    Reader& reader =
        *std::ranges::min_element(readers, {}, [](const Reader& r) { return r.draws[r.next].order; });
    examples.resize(std::min(reader.batch, reader.draws.size() - reader.next));
    for (size_t i = 0; i < examples.size(); ++i) examples[i] = reader.draws[reader.next + i].example;
    reader.consume(examples, reader.next);
    reader.next += examples.size();
  }
}

}  // namespace consilium::trainer
