#include "cluster/mpi/transport.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <format>
#include <set>
#include <thread>

#include "base/awake_clock.h"

namespace consilium::cluster {
namespace {

constexpr double spin_seconds = 200e-6, longest_sleep = 16e-3;

int checked_count(size_t count) {
  if (count > std::numeric_limits<int>::max()) throw std::length_error("an MPI message is above 2 GiB");
  return count;
}

}  // namespace

void check(int code, std::string_view action) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  const bool known = MPI_Error_string(code, text.data(), &length) == MPI_SUCCESS;
  throw TransportError(std::format("MPI cannot {}: {}", action, known ? text.data() : "unknown error"));
}

Transfers::~Transfers() {
  // Requests are left only after an error, which ends the process: a second one would add nothing.
  for (MPI_Request& request : requests_) {
    if (request != MPI_REQUEST_NULL && MPI_Cancel(&request) == MPI_SUCCESS) MPI_Request_free(&request);
  }
}

void Transfers::send(int rank, const void* bytes, size_t count) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = MPI_Isend(bytes, checked_count(count), MPI_BYTE, rank, static_cast<int>(channel_),
                             MPI_COMM_WORLD, &request);
  if (code != MPI_SUCCESS) check(code, std::format("send to rank {}", rank));
  requests_.push_back(request);
  peers_.push_back(rank);
}

void Transfers::receive(int rank, void* bytes, size_t count) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = MPI_Irecv(bytes, checked_count(count), MPI_BYTE, rank, static_cast<int>(channel_),
                             MPI_COMM_WORLD, &request);
  if (code != MPI_SUCCESS) check(code, std::format("receive from rank {}", rank));
  requests_.push_back(request);
  peers_.push_back(rank);
}

bool Transfers::finished() {
  for (; completed_ < requests_.size(); ++completed_) {
    int done = 0;
    const int code = MPI_Test(&requests_[completed_], &done, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS) check(code, std::format("exchange data with rank {}", peers_[completed_]));
    if (done == 0) return false;
  }
  return true;
}

void Transfers::wait(double limit) {
  AwakeClock clock;
  for (double tried = 0; !finished(); tried = clock.now()) {
    const double now = clock.now();
    if (now > limit)
      throw TransportError(std::format("rank {} has not answered for {} s", peers_[completed_], limit));
    // A try that took long has moved data, and more is likely to follow at once.
    if (now < spin_seconds || now - tried > spin_seconds / 4) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(now / 16, longest_sleep)));
    }
  }
}

void Mailbox::post(int rank, std::string bytes) {
  auto& [letter, exchange] = outgoing_.emplace_back();
  letter = {rank, std::move(bytes)};
  exchange.send(rank, letter.bytes.data(), letter.bytes.size());
}

std::optional<Mailbox::Letter> Mailbox::poll() {
  outgoing_.remove_if([](Transfer& transfer) { return transfer.exchange.finished(); });
  // A probe that finds nothing makes MPI fetch what has arrived, which only the next probe sees.
  for (int misses = 0; misses < 2;) {
    int found = 0, size = 0;
    MPI_Status status;
    check(MPI_Iprobe(MPI_ANY_SOURCE, static_cast<int>(Channel::control), MPI_COMM_WORLD, &found, &status),
          "look for messages");
    if (found == 0) {
      ++misses;
      continue;
    }
    check(MPI_Get_count(&status, MPI_BYTE, &size), "size a message");
    auto& [letter, exchange] = incoming_.emplace_back();
    letter = {status.MPI_SOURCE, std::string(size, '\0')};
    exchange.receive(letter.rank, letter.bytes.data(), size);
  }
  std::set<int> held_up;
  for (auto transfer = incoming_.begin(); transfer != incoming_.end(); ++transfer) {
    if (!held_up.contains(transfer->letter.rank) && transfer->exchange.finished()) {
      Letter letter = std::move(transfer->letter);
      incoming_.erase(transfer);
      return letter;
    }
    held_up.insert(transfer->letter.rank);
  }
  return std::nullopt;
}

}  // namespace consilium::cluster
