#include "trainer/engine/device.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <sys/mman.h>
#include <unistd.h>

#include <format>

#include "base/error.h"
#include "base/parallel.h"
#include "cluster/cores.h"
#include "study/plan/processor.h"
#include "trainer/cuda/cuda.h"
#include "trainer/engine/host_memory.h"

namespace consilium::trainer {

Device open_device(const std::string& device, const std::string& precision, int threads, int local_rank) {
  reuse_host_memory();
  // Before LibTorch's threads start, since they inherit it. Adam's moments of dead units decay to denormals.
  at::Context::setFlushDenormal(true);
  at::set_num_threads(threads > 0 ? threads : available_cores());
  // LLVM's OpenMP has just made this file, and removes it only in an orderly exit.
  shm_unlink(std::format("/__KMP_REGISTERED_LIB_{}_{}", getpid(), getuid()).c_str());

  Device opened;
  bool has_bf16 = study::processor_has_bf16();
  if constexpr (cuda::built) {
    if (const int cards = device == "cpu" ? 0 : cuda::visible_cards(); cards > 0) {
      const auto index = static_cast<at::DeviceIndex>(cluster::card_for(local_rank, cards));
      const cuda::Card card = cuda::use_card(index);
      opened = {.place = {at::kCUDA, index}, .card = card.name, .free_bytes = card.free_bytes};
      has_bf16 = card.bf16;
      at::globalContext().setAllowTF32CuDNN(false);
      // Otherwise a sum's order, and so a result, could depend on what else the card is running.
      at::globalContext().setDeterministicCuDNN(true);
    }
  }
  if (device == "cuda" && !opened.place.is_cuda()) {
    throw InputError(
        cuda::built
            ? "device cuda was asked for, but no GPU is visible; check nvidia-smi and CUDA_VISIBLE_DEVICES"
            : "device cuda was asked for, but this build has no CUDA; build with CONSILIUM_CUDA=ON");
  }
  if (precision == "bf16" && !has_bf16) {
    throw InputError("precision bf16 was asked for, but " + opened.name() +
                     " has no bf16 arithmetic; use fp32");
  }
  if (precision != "fp32" && has_bf16) opened.type = at::kBFloat16;
  return opened;
}

}  // namespace consilium::trainer
