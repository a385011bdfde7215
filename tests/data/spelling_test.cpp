#include "data/text/spelling.h"

#include <gmock/gmock.h>

#include "data/labels/condition.h"
#include "data/labels/patient.h"
#include "tests/base/refusal.h"

namespace consilium::data {
namespace {

TEST(Spelling, MergesOnlyWhatMeansTheSame) {
  for (const auto& [a, b] : {std::pair("COVID ", "covid."),
                             {"Covid_19", "COVID-19"},
                             {"1.0", "1"},
                             {"-1,0", "-1"},
                             {"2,5", "2.5"},
                             {"NEUMONÍA", "neumoni\u0301a"},
                             {"Норма", "НОРМА"},
                             {"ＰＡ", "pa"}})
    EXPECT_EQ(spelling_key(a), spelling_key(b));
  for (const auto& [a, b] :
       {std::pair("-1", "1"), {"PCR-", "PCR"}, {"1-2", "12"}, {"10", "1"}, {"COVID-19", "COVID"}, {"é", "e"}})
    EXPECT_NE(spelling_key(a), spelling_key(b));
}

TEST(Spelling, AClassThatTheModelLacksShowsTheOption) {
  const std::vector<std::string> model = {"COVID", "Normal"}, fits = {"normal"}, differs = {"COVID-19"};
  EXPECT_EQ(match_classes(fits, model), std::vector{1});
  EXPECT_THAT([&] { match_classes(differs, model); }, is_refused("--map 'COVID-19=COVID'"));
}

TEST(Patients, PlaceholdersNameNobodyAndHashesStayThoseOfExistingStores) {
  for (const char* id : {"", "N/A", "-", "#REF!", "<NA>", "Anonymised"})
    EXPECT_EQ(patient_hash("x", id), "") << id;
  EXPECT_EQ(patient_hash("Österreich", "Ü-007"), "90254d847fc0648b");
  EXPECT_EQ(patient_hash("north", "000"), "81e03be3d6933362");
}

bool holds(std::string_view condition, std::string_view cell) {
  return Condition(condition, [](const std::string&) { return 0; }).holds(std::array{cell});
}

TEST(Condition, ComparesOnlyNumbersAndReadsDicomAges) {
  for (const char* adult : {"18", "18,5", "058Y", "58 years", "240M"})
    EXPECT_TRUE(holds("age>=18", adult)) << adult;
  for (const char* other : {"17.9", "Infant", "020M", "030D", "", "-20"})
    EXPECT_FALSE(holds("age>=18", other)) << other;
}

TEST(Condition, ANumberEqualsItsOtherSpellings) {
  for (const char* one : {"1.0", "1,0", "1.000e+00", "1E0"}) EXPECT_TRUE(holds("x=1", one)) << one;
  EXPECT_FALSE(holds("x=1", "1e1"));
}

TEST(Condition, ACommaPartsFindingsButNotANumber) {
  EXPECT_TRUE(holds("finding=Edema", "Infiltration, Edema"));
  EXPECT_FALSE(holds("grade=5", "2,5"));
}

}  // namespace
}  // namespace consilium::data
