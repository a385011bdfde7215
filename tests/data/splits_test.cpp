#include "data/splits/splits.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/random.h"
#include "base/temporary_folder.h"
#include "tests/base/refusal.h"

namespace consilium::data {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::vector<std::string> classes = {"a", "b", "c"};

std::vector<Sample> singles(const std::vector<int>& counts) {
  std::vector<Sample> samples;
  for (int label = 0; label < counts.size(); ++label) {
    for (int i = 0; i < counts[label]; ++i) {
      const std::string id = std::to_string(samples.size()) + ", \"x\".png";
      samples.push_back({id, label, id});
    }
  }
  return samples;
}

std::vector<int> class_counts(const std::vector<Sample>& samples, const std::vector<int>& rows) {
  std::vector<int> counts(classes.size());
  for (const int row : rows) ++counts[samples[row].label];
  return counts;
}

void expect_no_leak(const std::vector<Sample>& samples, const Fold& fold) {
  std::map<std::string, const std::vector<int>*> side;
  for (const auto* part : {&fold.train, &fold.validation, &fold.test}) {
    EXPECT_TRUE(std::ranges::is_sorted(*part));
    for (const int row : *part) EXPECT_EQ(side.try_emplace(samples[row].group, part).first->second, part);
  }
}

TEST(Splits, FoldsAreStratifiedAndValidationIsCutFromTraining) {
  const auto samples = singles({100, 50, 200});
  const Splits splits = make_splits(samples, classes, {});
  ASSERT_EQ(splits.folds.size(), 5);
  for (const Fold& fold : splits.folds) {
    EXPECT_EQ(class_counts(samples, fold.test), (std::vector{20, 10, 40}));
    EXPECT_EQ(class_counts(samples, fold.validation), (std::vector{8, 4, 16}));
  }
  EXPECT_EQ(splits.folds, make_splits(samples, classes, {}).folds);
  EXPECT_NE(splits.folds, make_splits(samples, classes, {.seed = 2}).folds);
}

TEST(Splits, GroupsStayTogetherAndEveryImageIsTestedOnce) {
  for (int seed = 0; seed < 50; ++seed) {
    const Key key(seed);
    auto samples = singles({15 + static_cast<int>(key.below(60)), 40, 90});
    for (size_t i = 0; i < samples.size(); ++i)
      if (i % 2 == 0) samples[i].group = std::to_string(key.with(i).below(25));
    std::vector<int> tested(samples.size());
    for (const Fold& fold :
         make_splits(samples, classes, {.seed = key.bits(), .folds = 2 + seed % 5}).folds) {
      expect_no_leak(samples, fold);
      EXPECT_EQ(fold.train.size() + fold.validation.size() + fold.test.size(), samples.size());
      for (const auto& part : {fold.train, fold.validation, fold.test})
        EXPECT_THAT(class_counts(samples, part), testing::Each(testing::Gt(0)));
      for (const int row : fold.test) ++tested[row];
    }
    EXPECT_THAT(tested, testing::Each(1));
  }
}

TEST(Splits, ATestShareIsScoredByEveryFold) {
  const auto samples = singles({50, 50, 50});
  const auto folds = make_splits(samples, classes, {.folds = 3, .test = 0.1}).folds;
  std::set<int> validated;
  for (const Fold& fold : folds) {
    EXPECT_EQ(fold.test, folds[0].test);
    validated.insert(fold.validation.begin(), fold.validation.end());
  }
  EXPECT_EQ(validated.size(), 135);
  const Fold single = make_splits(samples, classes, {.folds = 1, .validation = 0.25}).folds.at(0);
  EXPECT_EQ((std::vector{single.train.size(), single.validation.size(), single.test.size()}),
            (std::vector<size_t>{90, 30, 30}));
}

TEST(Splits, AClassTooSmallForTheFoldsIsNamed) {
  EXPECT_THAT([] { make_splits(singles({50, 4, 50}), classes, {}); }, is_refused("'b' is too small"));
  EXPECT_EQ(make_splits(singles({50, 5, 50}), classes, {}).folds.size(), 5);
  EXPECT_THROW(make_splits(singles({9, 9, 9}), classes, {.by = "patient"}), InputError);
  EXPECT_THROW(make_splits(singles({9, 9, 9}), classes, {.test = 1}), InputError);
}

TEST(Splits, AGivenSplitIsUsedAndRepairedOnItsTrainingSide) {
  auto samples = singles({20, 20, 20});
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i].split = i % 5 == 0 && i < 40 ? "validation" : "train";
  samples[1].group = samples[0].group;
  const Splits splits = make_splits(samples, classes, {});
  ASSERT_EQ(splits.folds.size(), 1);
  const Fold& fold = splits.folds[0];
  EXPECT_EQ(fold.test, (std::vector{0, 5, 10, 15, 20, 25, 30, 35}));
  EXPECT_EQ(fold.train.size() + fold.validation.size(), 51);
  expect_no_leak(samples, fold);
  EXPECT_THAT(splits.notes, Contains(HasSubstr("1 images were dropped")));
  EXPECT_THAT([&] { make_splits(samples, classes, {.test = 0.1, .validation = 0}); },
              is_refused("split.validation is 0"));
  samples[2].split = "";
  EXPECT_EQ(make_splits(samples, classes, {}).folds[0].test, fold.test);
  EXPECT_EQ(make_splits(samples, classes, {.by = "folds"}).folds.size(), 5);
}

TEST(Splits, EachSourceIsLeftOutOnce) {
  auto samples = singles({30, 30, 30});
  for (size_t i = 0; i < samples.size(); ++i) samples[i].source = std::to_string(i % 3);
  samples[1].group = samples[0].group;
  const auto folds = make_splits(samples, classes, {.by = "source"}).folds;
  ASSERT_EQ(folds.size(), 3);
  for (int number = 0; number < 3; ++number) {
    expect_no_leak(samples, folds[number]);
    EXPECT_EQ(std::ranges::count(folds[number].test, number, [](int row) { return row % 3; }), 30);
    EXPECT_EQ(folds[number].test.size(), 30);
  }
}

TEST(Splits, AReusedSplitIgnoresLabelsAndHeedsGroupsAndExclusions) {
  const TemporaryFolder scratch;
  const fs::path path = scratch / "splits.csv";
  auto samples = singles({20, 20, 20});
  const auto folds = make_splits(samples, classes, {}).folds;
  write_splits(path, folds, samples, classes);
  for (const int row : folds[0].test) samples[row].label = 0;
  EXPECT_EQ(make_splits(samples, classes, {.seed = 7, .from = path}).folds, folds);

  samples[folds[0].train[0]].group = samples[folds[0].test[0]].group;
  const Fold fold = make_splits(samples, classes, {.from = path, .exclude = {folds[0].train[1]}}).folds[0];
  EXPECT_EQ(fold.train, std::vector(folds[0].train.begin() + 2, folds[0].train.end()));
  samples.pop_back();
  EXPECT_THAT([&] { read_splits(path, samples); }, is_refused("no image '59"));
}

TEST(Splits, AReusedSplitFindsIdsWhoseAccentsAreEncodedOtherwise) {
  const TemporaryFolder scratch;
  write_file(scratch / "splits.csv", "id,split\né,train\no\u0308,test\n");
  const std::vector<Sample> samples = {{"e\u0301"}, {"ö"}};
  EXPECT_EQ(read_splits(scratch / "splits.csv", samples), (std::vector<Fold>{{{0}, {}, {1}}}));
}

/// Patients with up to 20 images, who keep their findings from one image to the next more often than not.
std::vector<Sample> with_findings(const std::vector<double>& prevalences, Key key) {
  std::vector<Sample> samples;
  for (int patient = 0; patient < 1500; ++patient) {
    const Key own = key.with(patient);
    const int images = 1 + static_cast<int>(20 * std::pow(own.uniform(), 6));
    for (int image = 0; image < images; ++image) {
      Sample& sample = samples.emplace_back(std::to_string(samples.size()), -1, std::to_string(patient));
      for (size_t finding = 0; finding < prevalences.size(); ++finding) {
        const double draw = own.with(finding).with(image / 3).uniform();
        sample.findings.push_back(draw < prevalences[finding] ? Reading::present
                                  : draw > 0.9                ? Reading::uncertain
                                                              : Reading::absent);
      }
    }
  }
  return samples;
}

TEST(Splits, EveryFoldHasItsShareOfEachFindingAndOneThatIsTooRareIsNoted) {
  const std::vector<double> prevalences = {0.3, 0.1, 0.05, 0.02, 0.005, 0};
  const std::vector<std::string> names = {"a", "b", "c", "d", "e", "never"};
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const std::vector<Sample> samples = with_findings(prevalences, Key(seed));
    const Splits splits = make_splits(samples, names, {.seed = seed});
    EXPECT_THAT(splits.notes, testing::ElementsAre(HasSubstr("have 'never' for")));
    for (const Fold& fold : splits.folds) {
      expect_no_leak(samples, fold);
      EXPECT_NEAR(fold.test.size(), samples.size() / 5.0, samples.size() / 200.0);
      EXPECT_NEAR(fold.validation.size(), samples.size() * 0.08, samples.size() / 200.0);
      for (size_t finding = 0; finding < names.size(); ++finding) {
        const auto has_it = [&](const Sample& sample) {
          return sample.findings[finding] == Reading::present;
        };
        const auto all = static_cast<double>(std::ranges::count_if(samples, has_it));
        EXPECT_NEAR(std::ranges::count_if(fold.test, [&](int row) { return has_it(samples[row]); }), all / 5,
                    3 + all / 100);
      }
    }
  }
}

}  // namespace
}  // namespace consilium::data
