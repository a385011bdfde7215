#include "trainer/engine/replicas.h"

#include "trainer/cuda/cuda.h"
#include "trainer/engine/nccl.h"

namespace consilium::trainer {
namespace {

class MpiReplicas : public Replicas {
 public:
  explicit MpiReplicas(cluster::Group group) : group_(std::move(group)) {}

  void sum(const at::Tensor& values) override { group_.sum(span_of(values)); }
  void start_sum(const at::Tensor& values) override { group_.start_sum(span_of(values)); }
  void wait() override { group_.wait(); }

 private:
  static std::span<float> span_of(const at::Tensor& values) {
    return {values.data_ptr<float>(), static_cast<size_t>(values.numel())};
  }

  cluster::Group group_;
};

}  // namespace

std::unique_ptr<Replicas> connect_replicas(const cluster::Group& group, const Device& device) {
  if (group.size() == 1) return nullptr;
  if constexpr (cuda::built) {
    if (device.place.is_cuda()) return connect_nccl(group);
  }
  return std::make_unique<MpiReplicas>(group);
}

}  // namespace consilium::trainer
