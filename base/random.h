#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>

namespace consilium {

/// A random draw named by what it is for: `Key(seed).with("augment").with(image).with(epoch).uniform()`.
/// Equal names give equal draws on every rank, thread and device.
class Key {
 public:
  constexpr explicit Key(uint64_t seed = 0) : bits_(mix(seed)) {}

  constexpr Key with(std::integral auto part) const { return Key(bits_ ^ mix(~static_cast<uint64_t>(part))); }
  constexpr Key with(std::string_view part) const {
    Key key = with(part.size());
    for (const unsigned char letter : part) key = key.with(letter);
    return key;
  }

  constexpr uint64_t bits() const { return bits_; }
  /// In [0, 1).
  constexpr double uniform() const { return static_cast<double>(bits_ >> 11) * 0x1p-53; }
  /// In [0, count).
  constexpr uint64_t below(uint64_t count) const { return static_cast<uint64_t>(uniform() * count); }

 private:
  // SplitMix64's output function.
  static constexpr uint64_t mix(uint64_t x) {
    x += 0x9e3779b97f4a7c15;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  }

  uint64_t bits_;
};

/// A shuffle that is the same with every standard library.
template <class Range>
void shuffle(Range& items, Key key) {
  for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[key.with(i).below(i)]);
}

}  // namespace consilium
