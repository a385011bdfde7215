#pragma once

#include <mpi.h>

#include <limits>
#include <list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// Point-to-point messages on MPI_COMM_WORLD, from any thread. All of Consilium's collectives are made of
/// them: a group then needs no communicator, the order of a sum is fixed, and a waiting rank can sleep.
namespace consilium::cluster {

/// A failed or overdue transfer. Its usual cause is a peer that died.
struct TransportError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(int code, std::string_view action);

/// Keeps streams of messages apart. Within one, two ranks' messages arrive in order.
enum class Channel { control, foreground, background };

/// Transfers that are started one by one and awaited together. Their buffers outlive wait().
class Transfers {
 public:
  explicit Transfers(Channel channel) : channel_(channel) {}
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  void send(int rank, const void* bytes, size_t count);
  void receive(int rank, void* bytes, size_t count);
  bool finished();
  /// Spins briefly, then sleeps between tries. After `limit` seconds, throws an error that names a peer.
  void wait(double limit = std::numeric_limits<double>::infinity());

 private:
  Channel channel_;
  std::vector<MPI_Request> requests_;
  std::vector<int> peers_;
  size_t completed_ = 0;
};

/// The control channel, for one thread. Never blocks, so a frozen peer holds nobody up.
class Mailbox {
 public:
  struct Letter {
    int rank = 0;
    std::string bytes;
  };
  void post(int rank, std::string bytes);
  /// The next letter that has arrived whole.
  std::optional<Letter> poll();
  bool all_sent() const { return outgoing_.empty(); }

 private:
  struct Transfer {
    Letter letter;
    Transfers exchange{Channel::control};
  };
  std::list<Transfer> outgoing_, incoming_;
};

}  // namespace consilium::cluster
