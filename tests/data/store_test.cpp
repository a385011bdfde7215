#include <fcntl.h>
#include <gmock/gmock.h>

#include "base/digest.h"
#include "base/temporary_folder.h"
#include "data/audit/audit.h"
#include "data/copies/search.h"
#include "data/files/listing.h"
#include "data/images/phantom.h"
#include "data/ingest/ingest.h"
#include "data/ingest/stamp.h"
#include "data/store/known_images.h"
#include "tests/base/refusal.h"

namespace consilium::data {
namespace {

struct StoreTest : testing::Test {
  TemporaryFolder scratch;
  fs::path images = scratch / "images", folder = scratch / "store", file = scratch / "file";
};

TEST_F(StoreTest, PixelsEqualThoseOfTheFilesOverSeveralShards) {
  write_phantoms(images, 14, 80);
  ingest({images}, {.max_side = 4096}, folder);
  ASSERT_TRUE(fs::exists(folder / "shard-00002.h5"));
  const Store store(folder);
  std::vector<int> rows;
  std::string expected;
  for (int row = 41; row > 3; --row) {
    rows.push_back(row);
    expected +=
        bytes_of(resize(decode_file(images / store.samples()[row].id, store.max_side()), 30, 100).pixels);
  }
  write_pixels(store, rows, 30, 100, file);
  EXPECT_TRUE(read_file(file) == expected);
}

TEST_F(StoreTest, DamagedPixelsAreNoticed) {
  write_phantoms(images, 1);
  const Store store = ingest({images}, {}, folder);
  const size_t start = read_file(folder / "shard-00000.h5").find(bytes_of(store.image(0).pixels));
  File(folder / "shard-00000.h5", O_WRONLY).write_at(start + 500, "damage");
  EXPECT_THAT([&] { store.image(0); }, is_refused("damaged"));
}

TEST_F(StoreTest, AChangedFileOrOptionMakesItOutOfDate) {
  write_phantoms(images, 2, 32);
  EXPECT_FALSE(is_up_to_date({images}, {}, folder));
  const std::string digest = open_or_ingest(images, {}, folder).digest();
  EXPECT_TRUE(is_up_to_date({images}, {}, folder));
  EXPECT_FALSE(is_up_to_date({images}, {.labels = {.map = {"COVID=x"}}}, folder));
  write_png(images / "COVID/COVID-0000.png", phantom(9, 0, 0, 32));
  EXPECT_FALSE(is_up_to_date({images}, {}, folder));
  EXPECT_NE(open_or_ingest(images, {}, folder).digest(), digest);
}

// The text is the one that release 0.1.0 took the digest of.
TEST_F(StoreTest, AStoreOfFormat1StaysUpToDateThoughItsMasksWereNotRead) {
  std::vector<Source> sources(1);
  sources[0].name = "set";
  sources[0].listing.images = {{file, "a/1.png"}, {file, "a/1_mask.png"}, {file, "a/2.webp"}};
  const Index old{
      .version = 1,
      .left_out = {{"a/1_mask.png", "a mask"}, {"a/2.webp", "not a PNG, JPEG, TIFF, BMP or DICOM file"}}};
  std::string text = "0.1.0 1 512 false|||||||||0|0|0|0|set|a/1.png|missing|";
  std::ranges::replace(text, '|', '\0');
  EXPECT_EQ(stamp_of(sources, {}, old), digest(text));
  EXPECT_NE(stamp_of(sources, {}), digest(text));
}

TEST_F(StoreTest, ASampleHasItsMasks) {
  write_phantoms(images, 2, 32);
  Image mask{32, 32, std::vector<uint8_t>(32 * 32)};
  mask.pixels[70] = 255;
  write_png(images / "COVID/masks/COVID-0001.png", mask);
  ingest({images}, {}, folder);
  const Store store(folder);
  ASSERT_EQ(store.masks(1).size(), 1);
  EXPECT_EQ(store.image(store.masks(1)[0]), mask);
  EXPECT_TRUE(store.masks(0).empty() && store.masks(2).empty());
}

TEST_F(StoreTest, PhantomsAreNoCopiesOfEachOther) {
  for (const int side : {32, 128}) {
    write_phantoms(images, 150, side);
    EXPECT_EQ(audit(ingest({images}, {}, folder).index()).groups, 450);
  }
}

TEST_F(StoreTest, KnownImagesAreRecognisedWithoutTheStore) {
  write_phantoms(images, 5, 160);
  write_known_images(ingest({images}, {}, folder), std::vector{0, 1, 2, 7}, file);
  fs::remove_all(folder);
  const Image known = phantom(1, 0, 2, 160), copy = resize(known, 110, 120), other = phantom(1, 0, 3, 160);
  const KnownImages full(file);
  EXPECT_TRUE(full.contains(known) && full.contains(copy) && !full.contains(other));

  write_known_digests(file, scratch / "digests");
  const KnownImages digests(scratch / "digests");
  EXPECT_TRUE(digests.contains(known) && !digests.contains(copy) && !digests.finds_altered_copies());
  EXPECT_LT(fs::file_size(scratch / "digests"), 200);
  fs::resize_file(file, 1000);
  EXPECT_THROW(KnownImages{file}, InputError);
}

TEST_F(StoreTest, ImagesToPredictGetDistinctIds) {
  write_phantoms(images / "x", 1, 16);
  write_phantoms(images / "y", 1, 16);
  std::vector<std::string> ids;
  for (const ImageFile& found : list_images({images / "x/COVID/COVID-0000.png",
                                             images / "y/COVID/COVID-0000.png", images / "x/Normal/"})
                                    .images)
    ids.push_back(found.id);
  EXPECT_THAT(ids, testing::ElementsAre("x/COVID/COVID-0000.png", "y/COVID/COVID-0000.png",
                                        "Normal/Normal-0000.png"));
  EXPECT_EQ(list_images({images / "x"}).images.at(0).id, "COVID/COVID-0000.png");
  EXPECT_THROW(list_images({images / "z"}), InputError);
}

TEST_F(StoreTest, AStoreMadeFromAStoreClaimsNoLongerSideThanThatKept) {
  write_phantoms(images, 1, 64);
  ingest({images}, {.max_side = 32}, folder);
  const Store again = ingest({folder}, {}, scratch / "again");
  EXPECT_EQ(decode_file(images / again.samples()[0].id, again.max_side()), again.image(0));
}

TEST_F(StoreTest, CopiesAreFoundAlikeInOnePartAndInMany) {
  std::vector<Fingerprint> prints;
  std::vector<std::pair<int, int>> expected;
  prints.reserve(200);
  for (int number = 0; number < 150; ++number) prints.push_back(fingerprint(phantom(1, 0, number, 160)));
  for (int number = 0; number < 150; number += 3) {
    expected.emplace_back(number, prints.size());
    prints.push_back(fingerprint(resize(phantom(1, 0, number, 160), 110, 120)));
  }
  const auto load = [&](int image) { return prints[image]; };
  for (const size_t at_once : {200, 70, 7})
    EXPECT_EQ(find_pairs(200, load, folder, at_once), expected) << at_once;
  EXPECT_TRUE(fs::is_empty(folder));
}

}  // namespace
}  // namespace consilium::data
