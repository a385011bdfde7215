#include "trainer/training/chunk_folder.h"

#include <gtest/gtest.h>

#include "base/temporary_folder.h"

namespace consilium::trainer {
namespace {

struct Chunks : testing::Test {
  TemporaryFolder scratch;
  fs::path folder = scratch.path();
};

const std::string kilobyte(1000, 'x');

std::vector<std::string_view> two_kilobytes() { return {kilobyte, kilobyte}; }

TEST_F(Chunks, StaysWithinItsBudgetAndKeepsTheNewest) {
  std::array workers{ChunkFolder(folder, 100'000, 2), ChunkFolder(folder, 100'000, 2)};
  for (int chunk = 0; chunk < 200; ++chunk) {
    EXPECT_TRUE(workers[chunk % 2].make(std::to_string(chunk), two_kilobytes));
    uintmax_t used = 0;
    for (const auto& entry : fs::directory_iterator(folder)) used += entry.file_size();
    ASSERT_LE(used, 100'000);
  }
  EXPECT_FALSE(workers[0].find("0"));
  EXPECT_EQ(workers[0].find("199")->bytes, kilobyte + kilobyte);
}

TEST_F(Chunks, OnlyOneWorkerComputesAChunk) {
  ChunkFolder first(folder, 100'000, 2), second(folder, 100'000, 2);
  EXPECT_TRUE(first.make("a", [&] {
    EXPECT_FALSE(second.make("a", two_kilobytes));
    EXPECT_FALSE(second.find("a"));
    return two_kilobytes();
  }));
  EXPECT_FALSE(second.make("a", two_kilobytes));
  EXPECT_TRUE(second.find("a"));
}

}  // namespace
}  // namespace consilium::trainer
