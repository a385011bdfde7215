#pragma once

#include <vector>

#include "base/digest.h"
#include "base/files.h"

namespace consilium::data {

/// Deals plain values onto numbered piles, which lie in a temporary file but for their last few items.
template <class Item>
class Piles {
 public:
  Piles(size_t count, const fs::path& folder) : file_(folder / "piles"), piles_(count) {}

  void add(size_t number, const Item& item) {
    Pile& pile = piles_[number];
    pile.top.push_back(item);
    if (pile.top.size() < block_items) return;
    file_.append(bytes_of(pile.top));
    pile.blocks.push_back(blocks_++);
    pile.top.clear();
  }

  /// A pile's items in the order in which they were added.
  std::vector<Item> read(size_t number) const {
    constexpr size_t block_bytes = block_items * sizeof(Item);
    const Pile& pile = piles_[number];
    std::vector<Item> items(pile.blocks.size() * block_items + pile.top.size());
    for (size_t i = 0; i < pile.blocks.size(); ++i)
      file_.file().read_at(pile.blocks[i] * block_bytes, &items[i * block_items], block_bytes);
    std::copy(pile.top.begin(), pile.top.end(), items.end() - pile.top.size());
    return items;
  }

 private:
  static constexpr size_t block_items = 1024;
  struct Pile {
    std::vector<size_t> blocks;
    std::vector<Item> top;
  };

  NewFile file_;
  std::vector<Pile> piles_;
  size_t blocks_ = 0;
};

}  // namespace consilium::data
