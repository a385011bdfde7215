#include "trainer/engine/nccl.h"

#include <ATen/cuda/CUDAContextLight.h>
#include <unistd.h>

#include <format>
#include <set>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include "base/digest.h"

namespace consilium::trainer {
namespace {

/// c10d asks a store for one thing: that the others get the NCCL id which rank 0 sets. Broadcasting it over
/// MPI needs no port and no file. Later keys, which c10d's watchdog polls from its own thread, stay local.
class BroadcastStore : public c10d::HashStore {
 public:
  explicit BroadcastStore(cluster::Group group) : group_(std::move(group)) {}

  void set(const std::string& key, const std::vector<uint8_t>& value) override {
    if (!connected_.exchange(true)) group_.broadcast({value.begin(), value.end()});
    HashStore::set(key, value);
  }

  std::vector<uint8_t> get(const std::string& key) override {
    if (connected_.exchange(true)) return HashStore::get(key);
    const std::string value = group_.broadcast({});
    return {value.begin(), value.end()};
  }

 private:
  cluster::Group group_;
  std::atomic<bool> connected_ = false;
};

class NcclReplicas : public Replicas {
 public:
  explicit NcclReplicas(const cluster::Group& group)
      : nccl_(c10::make_intrusive<c10d::ProcessGroupNCCL>(c10::make_intrusive<BroadcastStore>(group),
                                                          group.rank(), group.size())) {}
  NcclReplicas(const NcclReplicas&) = delete;
  NcclReplicas& operator=(const NcclReplicas&) = delete;
  // A clean shutdown waits for the other ranks, which an error on this one has left inside a collective.
  ~NcclReplicas() override { std::uncaught_exceptions() > 0 ? nccl_->abort() : nccl_->shutdown(); }

  void sum(const at::Tensor& values) override { start(values)->wait(); }
  void start_sum(const at::Tensor& values) override { started_.push_back(start(values)); }
  void wait() override {
    for (const auto& work : started_) work->wait();
    started_.clear();
  }

 private:
  c10::intrusive_ptr<c10d::Work> start(const at::Tensor& values) {
    std::vector<at::Tensor> tensors{values};
    return nccl_->allreduce(tensors);
  }

  c10::intrusive_ptr<c10d::ProcessGroupNCCL> nccl_;
  std::vector<c10::intrusive_ptr<c10d::Work>> started_;
};

/// NCCL refuses two ranks on one card unless it takes them for two hosts.
void allow_shared_cards(cluster::Group group) {
  const auto& uuid = at::cuda::getCurrentDeviceProperties()->uuid;
  const uint64_t own = digest64(bytes_of(uuid.bytes));
  std::vector<float> parts(2 * size_t{1} * group.size());
  parts[2 * group.rank()] = own % (1 << 24);
  parts[2 * group.rank() + 1] = own >> 40;
  group.sum(parts);
  std::set<std::pair<float, float>> cards;
  for (size_t i = 0; i < parts.size(); i += 2) cards.emplace(parts[i], parts[i + 1]);
  if (cards.size() < group.size()) setenv("NCCL_HOSTID", std::format("{}-{}", own, getpid()).c_str(), 0);
}

}  // namespace

std::unique_ptr<Replicas> connect_nccl(const cluster::Group& group) {
  allow_shared_cards(group);
  return std::make_unique<NcclReplicas>(group);
}

}  // namespace consilium::trainer
