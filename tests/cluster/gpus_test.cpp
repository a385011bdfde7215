#include "cluster/gpus.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace consilium::cluster {
namespace {

Gpus found_with(const char* variable, const char* value) {
  unsetenv("CUDA_VISIBLE_DEVICES");
  setenv(variable, value, 1);
  Gpus gpus = find_gpus(CONSILIUM_FAKE_NVML);
  unsetenv(variable);
  return gpus;
}

std::string uuids(const Gpus& gpus) {
  std::string text;
  for (const Gpu& gpu : gpus.visible) text += gpu.uuid + " ";
  return text;
}

TEST(Gpus, CountEachSliceAndNoHiddenCard) {
  const Gpus gpus = found_with("FAKE_NVML_STATUS", "0");
  EXPECT_EQ(uuids(gpus), "GPU-aa11 MIG-cc33 MIG-dd44 ");
  EXPECT_TRUE(gpus.has_slices());
  EXPECT_EQ(gpus.driver, "535.104");
  EXPECT_EQ(gpus.cuda_version, 12020);
}

TEST(Gpus, FollowTheListOfVisibleDevicesAsCudaDoes) {
  for (const auto& [list, expected] : {std::pair{"0", "GPU-aa11 "},
                                       {"1, 0", "MIG-cc33 MIG-dd44 GPU-aa11 "},
                                       {"MIG-dd44,MIG-cc", "MIG-dd44 MIG-cc33 "},
                                       {"GPU-aa", "GPU-aa11 "},
                                       {"MIG-GPU-bb22/1/0", "MIG-GPU-bb22/1/0 "},
                                       {"0,-1,1", "GPU-aa11 "},
                                       {"2", ""},
                                       {"", ""},
                                       {"NoDevFiles", ""}})
    EXPECT_EQ(uuids(found_with("CUDA_VISIBLE_DEVICES", list)), expected) << list;
  EXPECT_FALSE(found_with("CUDA_VISIBLE_DEVICES", "0").has_slices());
}

TEST(Gpus, ABrokenDriverIsAnErrorAndNoDriverIsNot) {
  EXPECT_EQ(found_with("FAKE_NVML_STATUS", "18").error, "Driver/library version mismatch");
  for (const Gpus& gpus : {found_with("FAKE_NVML_STATUS", "9"), find_gpus("no-such-library.so")})
    EXPECT_EQ(gpus.error + gpus.driver + uuids(gpus), "");
}

}  // namespace
}  // namespace consilium::cluster
