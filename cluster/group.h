#pragma once

#include <memory>
#include <span>
#include <string>

namespace consilium::cluster {

/// The workers that run one task together. All of them make the same calls in the same order.
/// Sums are the same to the bit on every rank and in every run with as many ranks.
class Group {
 public:
  /// This worker alone. Needs no MPI.
  Group();

  int rank() const;
  int size() const;

  void sum(std::span<float> values);
  /// Starts a sum that goes on in the background. `values` stays untouched until wait() returns.
  void start_sum(std::span<float> values);
  void wait();
  /// Rank 0's bytes, on every rank.
  std::string broadcast(std::string bytes);

  struct State;
  explicit Group(std::shared_ptr<State> state);

 private:
  std::shared_ptr<State> state_;
};

}  // namespace consilium::cluster
