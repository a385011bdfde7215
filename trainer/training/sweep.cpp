#include "trainer/training/sweep.h"

#include <algorithm>

namespace consilium::trainer {

void sweep(std::vector<Reader> readers, const std::function<void()>& before_batch) {
  std::vector<View> views;
  while (true) {
    std::erase_if(readers, [](const Reader& reader) { return reader.next >= reader.draws.size(); });
    if (readers.empty()) return;
    before_batch();
    Reader& reader =
        *std::ranges::min_element(readers, {}, [](const Reader& r) { return r.draws[r.next].order; });
    views.resize(std::min(reader.batch, reader.draws.size() - reader.next));
    for (size_t i = 0; i < views.size(); ++i) views[i] = reader.draws[reader.next + i].view;
    reader.consume(views, reader.next);
    reader.next += views.size();
  }
}

}  // namespace consilium::trainer
