#include "cluster/group.h"

#include <algorithm>
#include <future>

#include "cluster/mpi/make_group.h"
#include "cluster/mpi/transport.h"

namespace consilium::cluster {

struct Group::State {
  std::vector<int> ranks;
  int own = 0;  ///< In `ranks`.
  Activity* activity = nullptr;
  double limit = 0;
  std::vector<float> foreground_buffer, background_buffer;
  /// The sum started last, which waits for the one before. Declared last: its end joins their threads.
  std::future<void> background;
};

namespace {

/// Up to this many floats over all ranks, one round of whole vectors is quicker than two of parts.
constexpr size_t small_sum = 8192;
/// Bounds the buffers, and keeps a rank's part in its cache.
constexpr size_t piece_floats = size_t{1} << 20;

class Waiting {
 public:
  explicit Waiting(Activity& activity) : activity_(activity) { activity_.waiting = true; }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    // In this order, so that no pulse shows the wait as over without the step that ends it.
    ++activity_.steps;
    activity_.waiting = false;
  }

 private:
  Activity& activity_;
};

/// Adds in the order of the ranks, whoever does it, so that the result does not depend on timing.
void add_rows(std::span<const float> rows, std::span<float> sum) {
  std::ranges::copy(rows.first(sum.size()), sum.begin());
  for (size_t row = sum.size(); row < rows.size(); row += sum.size()) {
#pragma omp simd
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += rows[row + i];
  }
}

/// Each rank sums one part and passes it round. If the values are few, every rank's part is all of them.
void sum_piece(const Group::State& group, std::span<float> values, Channel channel,
               std::vector<float>& buffer) {
  const size_t size = group.ranks.size();
  const bool whole = values.size() * size <= small_sum;
  const auto part = [&](size_t peer) {
    const size_t begin = values.size() * peer / size, end = values.size() * (peer + 1) / size;
    return whole ? values : values.subspan(begin, end - begin);
  };
  const std::span<float> own = part(group.own);
  buffer.resize(std::max(buffer.size(), own.size() * size));

  Transfers exchange(channel);
  for (size_t step = 1; step < size; ++step) {
    const size_t peer = (group.own + step) % size;
    exchange.receive(group.ranks[peer], buffer.data() + peer * own.size(), own.size_bytes());
    exchange.send(group.ranks[peer], part(peer).data(), part(peer).size_bytes());
  }
  std::ranges::copy(own, buffer.begin() + group.own * own.size());
  exchange.wait(group.limit);
  add_rows(std::span(buffer).first(own.size() * size), own);
  if (whole) return;

  for (size_t step = 1; step < size; ++step) {
    const size_t peer = (group.own + step) % size;
    exchange.receive(group.ranks[peer], part(peer).data(), part(peer).size_bytes());
    exchange.send(group.ranks[peer], own.data(), own.size_bytes());
  }
  exchange.wait(group.limit);
}

void sum_over(const Group::State& group, std::span<float> values, Channel channel,
              std::vector<float>& buffer) {
  for (size_t done = 0; done < values.size(); done += piece_floats)
    sum_piece(group, values.subspan(done, std::min(piece_floats, values.size() - done)), channel, buffer);
}

void copy_from_first(const Group::State& group, void* bytes, size_t count) {
  Transfers exchange(Channel::foreground);
  if (group.own != 0) exchange.receive(group.ranks[0], bytes, count);
  for (size_t peer = 1; group.own == 0 && peer < group.ranks.size(); ++peer)
    exchange.send(group.ranks[peer], bytes, count);
  exchange.wait(group.limit);
}

}  // namespace

Group make_group(std::vector<int> ranks, int own_rank, Activity& activity, double limit) {
  if (ranks.size() == 1) return {};
  const int own = std::ranges::find(ranks, own_rank) - ranks.begin();
  return Group(std::make_shared<Group::State>(Group::State{std::move(ranks), own, &activity, limit}));
}

Group::Group() = default;
Group::Group(std::shared_ptr<State> state) : state_(std::move(state)) {}

int Group::rank() const { return state_ ? state_->own : 0; }
int Group::size() const { return state_ ? state_->ranks.size() : 1; }

void Group::sum(std::span<float> values) {
  if (!state_) return;
  const Waiting waiting(*state_->activity);
  sum_over(*state_, values, Channel::foreground, state_->foreground_buffer);
}

void Group::start_sum(std::span<float> values) {
  if (!state_) return;
  auto task = [&state = *state_, values, earlier = std::move(state_->background)]() mutable {
    if (earlier.valid()) earlier.get();
    sum_over(state, values, Channel::background, state.background_buffer);
  };
  state_->background = std::async(std::launch::async, std::move(task));
}

void Group::wait() {
  if (!state_ || !state_->background.valid()) return;
  const Waiting waiting(*state_->activity);
  state_->background.get();
}

std::string Group::broadcast(std::string bytes) {
  if (!state_) return bytes;
  const Waiting waiting(*state_->activity);
  uint64_t size = bytes.size();
  copy_from_first(*state_, &size, sizeof size);
  bytes.resize(size);
  copy_from_first(*state_, bytes.data(), size);
  return bytes;
}

}  // namespace consilium::cluster
