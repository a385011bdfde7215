#include "base/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/shared_files.h"
#include "base/temporary_folder.h"

namespace consilium {
namespace {

TEST(Files, ExistsNowAgreesWithTheFileSystemAndChangesNothing) {
  const TemporaryFolder scratch;
  write_file(scratch / "a/b", "");
  fs::create_symlink("nowhere", scratch / "dangling");
  fs::create_symlink("a", scratch / "link");
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  for (const char* name :
       {"a", "a/", "a/b", "a/../a/b", "link/b", "pipe", "c", "c/", "c/d/e", "a/b/c", "dangling"})
    EXPECT_EQ(exists_now(scratch / name), fs::exists(scratch / name)) << name;
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(scratch.path()), {}), 5);
}

TEST(Files, ANewFileIsClosedWhenItGetsItsNameAndGoneIfItCannot) {
  const TemporaryFolder scratch;
  NewFile file(scratch / "a");
  const fs::path descriptor = "/proc/self/fd/" + std::to_string(file.file().descriptor());
  file.commit_unsynced();
  EXPECT_FALSE(fs::exists(descriptor));
  fs::create_directory(scratch / "folder");
  EXPECT_THROW(write_file(scratch / "folder", ""), std::system_error);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 2);
}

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
