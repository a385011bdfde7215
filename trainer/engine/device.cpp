#include "trainer/engine/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <sys/mman.h>
#include <unistd.h>

#include <format>

#include "base/error.h"
#include "base/parallel.h"
#include "base/process.h"
#include "cluster/cores.h"
#include "cluster/gpus.h"
#include "study/plan/processor.h"
#include "trainer/cuda/cuda.h"
#include "trainer/engine/host_memory.h"

namespace consilium::trainer {
namespace {

at::ScalarType type_for(const std::string& precision, bool has_bf16, const std::string& hardware) {
  if (precision == "bf16" && !has_bf16)
    throw InputError("precision bf16 was asked for, but " + hardware + " has no bf16 arithmetic; use fp32");
  return precision != "fp32" && has_bf16 ? at::kBFloat16 : at::kFloat;
}

/// Nothing on a machine without one.
std::optional<Device> open_gpu([[maybe_unused]] const std::string& precision,
                               [[maybe_unused]] int local_rank) {
  if constexpr (cuda::built) {
    // A process sees only one slice, so each worker is given its own before CUDA starts.
    static const cluster::Gpus gpus = cluster::find_gpus();
    if (gpus.has_slices())
      setenv("CUDA_VISIBLE_DEVICES",
             gpus.visible[cluster::card_for(local_rank, gpus.visible.size())].uuid.c_str(), 1);
    if (const int cards = cuda::visible_cards(); cards > 0) {
      const auto index = static_cast<at::DeviceIndex>(cluster::card_for(local_rank, cards));
      const cuda::Card card = cuda::use_card(index);
      at::globalContext().setAllowTF32CuDNN(false);
      // Otherwise a sum's order, and so a result, could depend on what else the card is running.
      at::globalContext().setDeterministicCuDNN(true);
      return Device{.place = {at::kCUDA, index},
                    .type = type_for(precision, card.bf16, card.name),
                    .card = card.name,
                    .free_bytes = card.free_bytes,
                    .is_slice = gpus.has_slices()};
    }
    const std::string allocated = variable("SLURM_GPUS_ON_NODE");
    if (!gpus.error.empty() || !gpus.visible.empty() || (!allocated.empty() && allocated != "0")) {
      throw InputError(
          std::format("this machine has a GPU that CUDA cannot use{}; check nvidia-smi, or use --device cpu",
                      gpus.error.empty() ? "" : " (" + gpus.error + ")"));
    }
  }
  return {};
}

}  // namespace

Device open_device(const std::string& device, const std::string& precision, int threads, int local_rank) {
  reuse_host_memory();
  // Before LibTorch's threads start, since they inherit it. Adam's moments of dead units decay to denormals.
  at::Context::setFlushDenormal(true);
  at::set_num_threads(threads > 0 ? threads : available_cores());
  // LLVM's OpenMP has just made this file, and removes it only in an orderly exit.
  shm_unlink(std::format("/__KMP_REGISTERED_LIB_{}_{}", getpid(), getuid()).c_str());

  if (device != "cpu") {
    if (const std::optional<Device> gpu = open_gpu(precision, local_rank)) return *gpu;
  }
  if (device == "cuda") {
    throw InputError(
        cuda::built
            ? "device cuda was asked for, but no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES"
            : "device cuda was asked for, but this build has no CUDA; build with CONSILIUM_CUDA=ON");
  }
  return {.type = type_for(precision, study::processor_has_bf16(), "cpu"),
          .int8 = precision == "auto" && study::processor_gains_from_int8()};
}

}  // namespace consilium::trainer
