#include <algorithm>

#include "run/study_job.h"
#include "study/built_in.h"
#include "tests/study/support.h"

namespace consilium::study {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

/// Twelve images in two folds.
struct Inputs {
  std::vector<data::Sample> samples = twelve_samples();
  std::vector<data::Fold> folds = {{{0, 1, 2}, {3, 4, 5}, {6, 7, 8, 9, 10, 11}},
                                   {{6, 7, 8}, {9, 10, 11}, {0, 1, 2, 3, 4, 5}}};
  run::WeightFiles weights;

  Job job(const Study& study) const {
    return run::make_job(study, samples, three_classes, folds, weights).job;
  }

  Names keys(const Study& study) const {
    Names result;
    for (const Fit& fit : job(study).fits) result.push_back(fit.key);
    return result;
  }
};

const std::string small = "[train]\nweights = 'none'\nsize = 32\n";
const std::string member_a = "[member.a]\nbackbone = 'resnet18'\n";

TEST(FitKeys, ChangeWithEverySettingThatChangesResults) {
  const Inputs inputs;
  const Names before = inputs.keys(study_from(small + member_a));
  for (const char* change :
       {"seed=2", "train.size=33", "train.lr=0.002", "train.epochs=2", "train.freeze=layer1",
        "train.head.hidden=8", "train.augment.hflip=true", "train.standardise=true", "train.loss=focal",
        "train.snapshots=2", "train.test_augment=1", "train.replicas=2"}) {
    EXPECT_NE(inputs.keys(study_from(small + member_a, {change}))[0], before[0]) << change;
  }
  for (const char* change :
       {"run.precision=fp32", "run.share=false", "report.resamples=5", "train.trees=7"}) {
    EXPECT_EQ(inputs.keys(study_from(small + member_a, {change})), before) << change;
  }
}

// Users' runs hold these. If one changes, their fits train again: see CONSILIUM_JSON_EXTENDED.
TEST(FitKeys, AreThoseThatEarlierReleasesGave) {
  const std::vector<std::pair<std::string, std::string>> released = {
      {"backbone = 'resnet18'", "02d67ffe26e4e825495120dc658ec883"},
      {"backbone = 'resnet50'\nloss = 'focal'\nclass_weights = true\noversample = true\npatience = 2",
       "b1452adae80517ad09325d47fe63ce34"},
      {"backbone = 'vgg16'\nfreeze = 'backbone'\nhead = { pool = 'flatten', hidden = [8], dropout = 0.5 }",
       "0b02154b2532e10d98d6893b29d0a652"},
      {"backbone = 'densenet201'\npositive = 'COVID'\nstandardise = true\noptimizer = 'sgd'\n"
       "[member.b]\nfrom = 'a'",
       "93ecf32bb3e67fcb89cdd357400def3d"},
      {"backbone = 'xception'\nepochs = 4\nsnapshots = 2\ntest_augment = 2\naugment.rotate = 10",
       "817b6be4d1910f3445661285aab2c1e8"},
      {"backbone = ['inception_resnet_v2', 'nasnetalarge']\nsize = 96\nhead.pool = 'max'",
       "586a16c2418fe68c5ef2fcadf0f15c2d"},
      {"backbone = ['resnet18', 'resnet34']\nfusion = 'sum'\nhead.batch_norm = true",
       "8b5ca4ea9795ad96504ad4d0d1b2ed21"},
      {"backbone = 'resnet18'\nphases = [{ freeze = 'backbone' }, { lr = 1e-5 }]\n[member.b]\nfrom = 'a'",
       "4c9295abd5b2ada85e3e97e126784e79"},
      {"kind = 'knn'", "5d0263fad51ee1fee82ba815f22aedbd"},
      {"kind = 'forest'\nfeatures = ['pixels', 'histogram']", "b5931b2028b613ab84dad774083ecd1f"}};
  for (const auto& [member, key] : released)
    EXPECT_EQ(Inputs().keys(study_from(small + "[member.a]\n" + member)).back(), key) << member;
}

TEST(FitKeys, DoNotDependOnOtherMembersOrOnWhereWeightsLie) {
  Inputs inputs;
  const std::string pair = member_a + "weights = 'imagenet'\n[member.top]\nfrom = 'a'\n";
  inputs.weights[{"resnet18", "imagenet"}] = {.file = "/here", .identity = "1"};
  const Names alone = inputs.keys(study_from(small + pair));
  inputs.weights[{"resnet18", "imagenet"}].file = "/there";
  EXPECT_THAT(inputs.keys(study_from(small + "[member.new]\nbackbone = 'resnet34'\n" + pair)),
              testing::IsSupersetOf(alone));
  inputs.weights[{"resnet18", "imagenet"}].identity = "2";
  for (const std::string& key : inputs.keys(study_from(small + pair))) EXPECT_THAT(alone, Not(Contains(key)));
}

TEST(FitKeys, SeeTrainingLabelsAndAllPixelsButNoTestLabels) {
  const Study study = study_from(small + member_a);
  Inputs inputs;
  const Names before = inputs.keys(study);
  inputs.samples[6].label = 1;
  EXPECT_THAT(inputs.keys(study), ElementsAre(before[0], Not(before[1])));
  inputs.samples[6].digest = digest("another image");
  EXPECT_NE(inputs.keys(study)[0], before[0]);
}

TEST(FitKeys, DoNotDependOnTheOrderOfTheStore) {
  const Study study = study_from(small + member_a);
  Inputs inputs;
  const Names before = inputs.keys(study);
  std::ranges::reverse(inputs.samples);
  for (data::Fold& fold : inputs.folds) {
    for (auto* part : {&fold.train, &fold.validation, &fold.test}) {
      for (int& row : *part) row = 11 - row;
    }
  }
  EXPECT_EQ(inputs.keys(study), before);
}

TEST(FitKeys, AreTheSameFromTheFilledInStudy) {
  const Inputs inputs;
  std::vector<Study> studies = {study_from(small + R"(
    lr = [0.1, 3e-7]
    augment = [{}, { rotate = 0.1 }]
    [member."größe"]
    backbone = "resnet18"
    head = {}
    phases = [{ epochs = 1, augment = {}, freeze = "backbone" }, { augment.hflip = true }])")};
  for (const BuiltInStudy& built_in : built_in_studies()) {
    studies.push_back(load_study(std::string(built_in.name), {"train.weights=none"}));
  }
  for (const Study& study : studies) {
    const Study again = study_from(study.text);
    EXPECT_EQ(again.text, study.text);
    EXPECT_EQ(inputs.keys(again), inputs.keys(study)) << study.name;
  }
}

TEST(Job, FrozenLayersKeepTheirIdentityUntilAPhaseTrainsThem) {
  const Job job = Inputs().job(study_from(
      small + member_a + "phases = [{ freeze = 'backbone' }, { freeze = 'layer1' }, { freeze = 'layer3' }]"));
  const auto identity = [&](int phase, int fold) {
    return job.fits.at(2 * phase + fold).neural->weights[0].identity;
  };
  EXPECT_EQ(identity(0, 0), identity(0, 1));
  EXPECT_EQ(identity(1, 0), identity(0, 0));
  EXPECT_NE(identity(2, 0), identity(1, 0));
  EXPECT_NE(identity(2, 0), identity(2, 1));
  EXPECT_THAT(job.fits[5].needs, ElementsAre(3));
  EXPECT_EQ(job.fits[5].neural->start, model_path(job.fits[3], job.fits[3].outputs.back()));
}

TEST(Job, AMemberOnOthersNeedsThoseOfItsOwnFold) {
  const Job job = Inputs().job(load_study("multichannel-2020", {"train.weights=none"}));
  std::vector<int> positives;
  for (const int needed : job.fits.back().needs) {
    EXPECT_EQ(job.fits[needed].fold, 1);
    positives.push_back(job.fits[needed].positive);
  }
  EXPECT_THAT(positives, ElementsAre(1, 2, 0));
}

}  // namespace
}  // namespace consilium::study
