#include "run/selection.h"

#include "tests/study/support.h"

namespace consilium::study {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Selection, FindsListedImagesAsPeopleWriteThem) {
  const data::Index index{.samples = twelve_samples()};
  const TemporaryFolder folder;
  const auto rows = [&](const std::string& list) {
    Names notes;
    write_file(folder / "list", list);
    return run::excluded_rows({.exclude_from = folder / "list"}, index, notes);
  };
  EXPECT_THAT(rows("COVID/x 0.png\nNormal/x 1"), ElementsAre(0, 4));
  EXPECT_THAT(rows("\xEF\xBB\xBFid;why\r\n\r\n\"COVID/x 0.png\";wire\r\n Normal/x 1.png ;\r\n"),
              ElementsAre(0, 4));
  EXPECT_THAT(rows("Images with wires\n\nFile name\nCOVID/x 0.png"), ElementsAre(0));
  EXPECT_THAT(([&] { rows("x 0.png"); }), is_refused("fits 3 images"));
  EXPECT_THAT(([&] { rows("COVID/x 0.png\ny.png"); }), is_refused("line 2: the data has no image 'y.png'"));
}

TEST(Selection, LeavesOutOtherViewsAndKeepsUnknownOnes) {
  data::Index index{.samples = twelve_samples()};
  index.samples[1].view = "PA";
  index.samples[2].view = "AP";
  Names notes;
  EXPECT_THAT(run::excluded_rows({.views = {"pa"}}, index, notes), ElementsAre(2));
  EXPECT_THAT(notes, Contains(HasSubstr("10 images state no view")));
}

}  // namespace
}  // namespace consilium::study
