#include "study/class_names.h"

#include "tests/study/support.h"

namespace consilium::study {
namespace {

TEST(ClassNames, AreFoundHoweverTheyAreSpelled) {
  const std::vector<Names> sets = {{"COVID", "Normal", "Viral Pneumonia"},
                                   {"COVID-19", "NORMAL", "PNEUMONIA"},
                                   {"Covid19", "No Finding", "BacterialPneumonia"},
                                   {"SARS-CoV-2", "healthy", "non-COVID pneumonia"},
                                   {"0_covid_cases", "1_normal", "2_pneumonia", "Abnormal", "NonCOVID"}};
  for (const Names& classes : sets) {
    EXPECT_EQ(find_class("covid", classes, "key"), 0) << classes[0];
    EXPECT_EQ(find_class("normal", classes, "key"), 1) << classes[1];
    EXPECT_EQ(find_class("pneumonia", classes, "key"), 2) << classes[2];
  }
}

TEST(ClassNames, MatchInAnyCaseAndEncodingOfAccents) {
  EXPECT_EQ(find_class("\u00c9panchement", Names{"normal", "e\u0301panchement"}, "key"), 1);
}

TEST(ClassNames, AreNeverGuessed) {
  const Names classes = {"Abnormal", "Bacterial pneumonia", "Viral pneumonia", "non-covid", "type 1"};
  for (const char* words : {"several", "--set member.b.positive="})
    EXPECT_THAT([&] { find_class("pneumonia", classes, "member.b.positive"); }, is_refused(words));
  for (const char* wanted : {"normal", "covid", "type 2", "?"}) {
    EXPECT_THAT(([&] { find_class(wanted, classes, "key"); }), is_refused("none")) << wanted;
  }
}

}  // namespace
}  // namespace consilium::study
