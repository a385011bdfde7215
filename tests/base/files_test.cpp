#include "base/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/temporary_folder.h"

namespace consilium {
namespace {

TEST(Files, OnlyOurOwnUnfinishedFilesAreRemoved) {
  const TemporaryFolder scratch;
  const auto kept = {"run/notes.part", "run/scans.zip.1.part", "run/models/a.4711.part", "run/models/a"};
  for (const char* name : kept) write_file(scratch / name, name);
  const NewFile unfinished(scratch / "run/models/b");
  remove_unfinished_files(scratch / "run");
  EXPECT_FALSE(fs::exists(unfinished.file().path()));
  for (const char* name : kept) EXPECT_EQ(read_file(scratch / name), name);
}

TEST(Files, APipeIsNotTakenForAnEmptyFile) {
  const TemporaryFolder scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THROW(read_file(scratch / "pipe"), InputError);
  EXPECT_THROW(MappedFile(scratch / "pipe"), InputError);
}

TEST(Files, TheLongestNameCanBeWritten) {
  const TemporaryFolder scratch;
  write_file(scratch / std::string(255, 'a'), "text");
  EXPECT_EQ(read_file(scratch / std::string(255, 'a')), "text");
}

}  // namespace
}  // namespace consilium
