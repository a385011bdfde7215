#include "launcher/doctor/gpu_findings.h"

#include <format>
#include <map>

namespace consilium::launcher {
namespace {

Finding driver_finding(const cluster::Gpus& gpus) {
  if (!gpus.error.empty())
    return {"driver", gpus.error + ". Have nvidia-smi work again, or use --device cpu", true};
  if (gpus.driver.empty()) return {"driver", "none of NVIDIA's on this machine"};
  const std::string text = std::format("{}, for CUDA up to {}.{}", gpus.driver, gpus.cuda_version / 1000,
                                       gpus.cuda_version % 1000 / 10);
  if (gpus.cuda_version < 12000) return {"driver", text + ". CUDA 12 needs driver 525 or later", true};
  return {"driver", text};
}

std::string cards_text(const cluster::Gpus& gpus, int job_gpus) {
  std::map<std::string, int> counts;
  for (const cluster::Gpu& gpu : gpus.visible) ++counts[gpu.name + (gpu.is_slice ? " (MIG)" : "")];
  std::string text = counts.empty() ? "none" : "";
  for (const auto& [name, count] : counts)
    text += std::format("{}{} x {}", text.empty() ? "" : ", ", count, name);
  return text + " on this machine" + (job_gpus > 0 ? std::format(", {} in the job", job_gpus) : "");
}

}  // namespace

Findings gpu_findings(const cluster::Gpus& gpus, int job_gpus, bool cuda_build) {
  Finding cards{"cards", cards_text(gpus, job_gpus)};
  if (!cuda_build && (job_gpus > 0 || !gpus.visible.empty())) {
    cards.text += ", but this build has no CUDA. Build with CONSILIUM_BUILD=cuda, or use --device cpu";
    cards.is_problem = true;
  }
  return {driver_finding(gpus), cards};
}

}  // namespace consilium::launcher
