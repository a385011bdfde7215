#include "base/files.h"

#include <gtest/gtest.h>

#include "tests/base/scratch.h"

namespace consilium {
namespace {

TEST(Files, OnlyOurOwnUnfinishedFilesAreRemoved) {
  const Scratch scratch;
  const auto kept = {"run/notes.part", "run/scans.zip.1.part", "run/models/a.4711.part", "run/models/a"};
  for (const char* name : kept) write_file(scratch / name, name);
  const NewFile unfinished(scratch / "run/models/b");
  remove_unfinished_files(scratch / "run");
  EXPECT_FALSE(fs::exists(unfinished.file().path()));
  for (const char* name : kept) EXPECT_EQ(read_file(scratch / name), name);
}

TEST(Files, TheLongestNameCanBeWritten) {
  const Scratch scratch;
  write_file(scratch / std::string(255, 'a'), "text");
  EXPECT_EQ(read_file(scratch / std::string(255, 'a')), "text");
}

}  // namespace
}  // namespace consilium
