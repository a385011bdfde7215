#include "study/built_in.h"
#include "study/keys.h"
#include "tests/study/support.h"

namespace consilium::study {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

const std::string one_member = "[member.a]\nbackbone = 'resnet18'\n";

Names names_of(const Study& study) {
  Names names;
  for (const Member& member : study.members) names.push_back(member.name);
  return names;
}

std::vector<std::pair<std::string, int>> outputs_of(const Phase& phase) {
  std::vector<std::pair<std::string, int>> outputs;
  outputs.reserve(phase.outputs.size());
  for (const auto& output : phase.outputs) outputs.emplace_back(output.model, output.epoch);
  return outputs;
}

TEST(StudyFile, MembersInheritTablesKeyByKeyAndAnEmptyTableResets) {
  const Study study = study_from(R"(
    [train]
    backbone = "resnet18"
    lr = 0.5
    augment = { rotate = 15, hflip = true }
    [member.same]
    [member.less]
    augment.rotate = 5
    [member.plain]
    augment = {})");
  const auto recipe = [&](int member) { return study.members.at(member).phases.at(0).recipe; };
  EXPECT_EQ(recipe(0).augment, (Augment{.rotate = 15, .hflip = true}));
  EXPECT_EQ(recipe(1).augment, (Augment{.rotate = 5, .hflip = true}));
  EXPECT_EQ(recipe(2).augment, Augment{});
  EXPECT_EQ(recipe(2).lr, 0.5F);
}

TEST(StudyFile, OverridesTakeTomlOrWhatAShellLeavesOfIt) {
  const Study study =
      study_from("[train]\naugment = { rotate = 15, hflip = true }\n" + one_member,
                 {"train.size=64", "train.weights=none", "train.augment={shift=0.5}",
                  "member.a.backbone=[resnet18,resnet34]", "train.optimizer=AdamW", "seed=7"});
  const Member& member = study.members.at(0);
  EXPECT_EQ(std::pair(member.height(), member.width()), std::pair(64, 64));
  EXPECT_EQ(member.weights, "none");
  EXPECT_THAT(member.backbone, ElementsAre("resnet18", "resnet34"));
  EXPECT_EQ(member.phases[0].recipe.augment, Augment{.shift = 0.5F});
  EXPECT_EQ(member.phases[0].recipe.optimizer, "adamw");
  EXPECT_EQ(member.seed, 7);
}

TEST(StudyFile, AnOverrideThatAMemberShadowsIsPointedOut) {
  const Study study = study_from(one_member + "epochs = 3", {"train.epochs=1"});
  EXPECT_EQ(study.members[0].phases[0].recipe.epochs, 3);
  EXPECT_THAT(study.notes, ElementsAre(HasSubstr("a keeps its own epochs")));
}

TEST(StudyFile, PathsAreRelativeToTheFileAndThoseOfOverridesToTheCaller) {
  const TemporaryFolder folder;
  write_file(folder / "s.toml", "split.from = 'old/splits.csv'\n" + one_member + "weights = 'w.pth'");
  const Study study = load_study(folder / "s.toml", {"data.exclude_from=list.txt"});
  EXPECT_EQ(study.split.from, folder / "old/splits.csv");
  EXPECT_EQ(study.members[0].weights, folder / "w.pth");
  EXPECT_EQ(study.selection.exclude_from, fs::current_path() / "list.txt");
}

TEST(StudyFile, SweepsAndSeedsMultiplyOnlyTheMembersThatTheyApplyTo) {
  const Study study = study_from("[train]\nlr = [0.1, 0.01]\n" + one_member + R"(
    seeds = [1, 2]
    [member.k]
    kind = "knn"
    size = [[8, 8], [16, 8]]
    [ensemble.pick]
    members = ["a+lr=0.1", "k"]
    method = "best")");
  EXPECT_THAT(names_of(study), ElementsAre("a+lr=0.1+seed=1", "a+lr=0.1+seed=2", "a+lr=0.01+seed=1",
                                           "a+lr=0.01+seed=2", "k+size=8-8", "k+size=16-8"));
  EXPECT_EQ(study.members[3].phases[0].recipe.lr, 0.01F);
  EXPECT_EQ(study.members[3].repeats, "a+lr=0.01");
  EXPECT_THAT(study.ensembles[0].members,
              ElementsAre("a+lr=0.1+seed=1", "a+lr=0.1+seed=2", "k+size=8-8", "k+size=16-8"));
}

TEST(StudyFile, WholeTablesCanBeSwept) {
  const Study study =
      study_from("[train]\naugment.hflip = true\n" + one_member + "augment = [{}, {rotate = 9}]");
  EXPECT_THAT(names_of(study), ElementsAre("a+augment=1", "a+augment=2"));
  EXPECT_EQ(study.members[0].phases[0].recipe.augment, Augment{});
  EXPECT_EQ(study.members[1].phases[0].recipe.augment, Augment{.rotate = 9});
}

TEST(StudyFile, AMemberFollowsItsSourcesAndTakesThoseOfItsSeed) {
  const Study study =
      study_from("[train]\nseeds = [1, 2]\n[member.top]\nfrom = 'a'\n" + one_member + "snapshots = 2");
  EXPECT_THAT(names_of(study), ElementsAre("a+seed=1", "a+seed=2", "top+seed=1", "top+seed=2"));
  EXPECT_EQ(study.members[3].sources.at(0).member, 1);
  EXPECT_EQ(study.members[3].sources.at(0).model, "a+seed=2@2");
}

TEST(StudyFile, AMemberFollowsASourceThatItNamesByAPrefix) {
  const Study study = study_from("[member.top]\nfrom = 'a*'\n" + one_member);
  EXPECT_THAT(names_of(study), ElementsAre("a", "top"));
  EXPECT_EQ(study.members[1].sources.at(0).model, "a");
}

TEST(StudyFile, PhasesNamedEpochsAndSnapshotsLandOnTheirEpochs) {
  const Study paper = load_study("solaiman-2022", {});
  const auto& phases = paper.members.at(0).phases;
  EXPECT_THAT(
      outputs_of(phases.at(0)),
      ElementsAre(Pair("xception@epoch25", 25), Pair("xception@epoch50", 50), Pair("xception@phase1", 0)));
  EXPECT_EQ(std::pair(phases.at(1).recipe.first_epoch, phases.at(1).recipe.epochs), std::pair(50, 20));
  EXPECT_EQ(phases[1].recipe.focal_gamma, 2);
  EXPECT_EQ(paper.members.back().phases[1].recipe.focal_gamma, 0);

  const Study snapshots = load_study("snapshot-2021", {});
  EXPECT_THAT(outputs_of(snapshots.members[0].phases[0]),
              ElementsAre(Pair("resnet50@1", 10), Pair("resnet50@2", 20), Pair("resnet50@3", 30)));
}

TEST(StudyFile, ASmallBudgetReachesEveryMemberOfEveryBuiltInStudy) {
  for (const BuiltInStudy& built_in : built_in_studies()) {
    const Study study = load_study(std::string(built_in.name), {"train.epochs=3", "train.size=[80,96]",
                                                                "train.weights=none", "split.folds=2"});
    EXPECT_EQ(study.split.folds, 2);
    for (const Member& member : study.members) {
      SCOPED_TRACE(member.name);
      EXPECT_THAT(member.size, ElementsAre(80, 96));
      if (!member.is_network()) continue;
      EXPECT_EQ(member.weights, "none");
      EXPECT_EQ(member.phases.back().recipe.first_epoch + member.phases.back().recipe.epochs, 3);
    }
  }
}

TEST(StudyFile, IncludedMembersKeepTheirOwnStudysSettings) {
  const Study all = load_study("all-papers", {"member.solaiman-vgg19.skip=true", "member.oraibi-x.batch=5"});
  const auto member = [&](const std::string& name) {
    return *std::ranges::find(all.members, name, &Member::name);
  };
  EXPECT_EQ(all.members.size(), 3 + 8 + 4 + 5 + 2);
  EXPECT_THAT(member("snapshot-resnet50").size, ElementsAre(75, 100));
  EXPECT_EQ(member("oraibi-x").phases[0].recipe.batch, 5);
  EXPECT_EQ(member("multichannel-abc").sources.at(2).model, "multichannel-c");
  EXPECT_EQ(std::ranges::find(all.ensembles, "solaiman-vote", &ensemble::EnsembleSpec::name)->members.size(),
            4);
  EXPECT_EQ(load_study("oraibi-2024-scratch", {}).members.at(4).phases[0].freeze, "none");
}

TEST(StudyFile, EachMistakeIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {one_member + "epoch = 3", "line 3: unknown key 'epoch'; did you mean 'epochs'?"},
      {one_member + "clahe = true", "unknown key 'clahe'. Known:"},
      {one_member + "augment.rotat = 3", "did you mean 'augment.rotate'?"},
      {"[trian]\nlr = 1\n", "did you mean 'train'?"},
      {"epochs = 2\n", "belongs in [train]"},
      {"folds = 2\n", "belongs in [split]"},
      {"[split]\nfolds = 0\n", "split.folds must be a whole number from 1 to 1000, not 0"},
      {one_member + "batch = 2.5", "batch must be a whole number"},
      {one_member + "lr = nan", "lr must be a number"},
      {one_member + "lr = []", "lr must be a number"},
      {one_member + "size = [1, 2, 3]", "1 to 2 items"},
      {one_member + "optimizer = 'adan'", "did you mean 'adam'?"},
      {one_member + "trees = 5", "trees does not apply to member a"},
      {one_member + "freeze = 'layer9'", "member a: "},
      {one_member + "lr = [0.1, 0.1]", "two models would be named a+lr=0.1"},
      {one_member + "phases = [{ size = 9 }]", "unknown key 'size'"},
      {one_member + "positive = 'covid'", "no member that learns all classes"},
      {one_member + "from = 'a'", "built on itself"},
      {one_member + "[member.b]\nfrom = 'a'\nsize = 64", "same size"},
      {one_member + "[ensemble.e]\nmembers = ['b']", "ensemble e: unknown model 'b'"},
      {one_member + "[ensemble.e]\nmembers = ['e']", "built on itself"},
      {one_member + "[ensemble.a]", "two models would be named a"},
      {"[member.a]\nbackbone = 'resnet19'", "did you mean 'resnet18'?"},
      {"[member.a]", "needs a backbone"},
      {"[member]\nbackbone = 'resnet18'", "[member.NAME]"},
      {"[member.'../a']", "cannot be a name"},
      {"[include]\nagain = 'mine.toml'", "in a circle"},
      {"seed = " + std::string(100'000, '['), "brackets open"},
      {"[member.top]\nfrom = 't*'", "built on itself"},
      {"seed = ", "not valid TOML"},
      {"", "no member"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(([&] { study_from(text); }), is_refused(message)) << text;
  }
  EXPECT_THAT(([] { study_from(one_member, {"member.b.lr=1"}); }), is_refused("unknown member 'b'"));
  EXPECT_THAT(([] { study_from(one_member, {"train.lr"}); }), is_refused("KEY=VALUE"));
  EXPECT_THAT(([] { study_from(one_member, {"member.caf\xe9.kind=knn"}); }), is_refused("cannot be a name"));
  EXPECT_THAT(([] { load_study("/dev/null", {}); }), is_refused("not a plain file"));
  EXPECT_THAT(([] { load_study("quik", {}); }), is_refused("did you mean 'quick'?"));
}

TEST(StudyFile, TheManualListsEveryKey) {
  const std::string manual = read_file(CONSILIUM_SOURCE_DIR "/docs/study-file.md");
  Study study;
  Member member;
  ensemble::EnsembleSpec spec;
  for (const Keys& keys :
       {study_keys(study), member_keys(member), phase_keys(member.common), ensemble_keys(spec)}) {
    for (const StudyKey& key : keys)
      EXPECT_NE(manual.find("`" + key.name + "`"), std::string::npos) << key.name;
  }
}

}  // namespace
}  // namespace consilium::study
