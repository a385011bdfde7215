#include "run/methods_text.h"
#include "run/study_job.h"
#include "study/fits/frozen_prefixes.h"
#include "study/fits/sampling.h"
#include "study/networks.h"
#include "tests/study/support.h"

namespace consilium::study {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const std::string transformer = "[member.a]\nbackbone = 'rad_dino'\n";
const std::string small = "[train]\nweights = 'none'\nsize = 28\n";

Recipe recipe_of(const std::string& text, int phase = 0) {
  return study_from(text).members[0].phases[phase].recipe;
}

Job job_of(const std::string& text, const std::vector<data::Sample>& samples = twelve_samples()) {
  const std::vector<data::Fold> folds = {{{0, 1, 2, 3, 4, 5, 6}, {7, 8}, {9, 10, 11}}};
  return run::make_job(study_from(text), samples, three_classes, folds, {}).job;
}

TEST(BackboneDefaults, ATransformerThatTrainsGetsItsOwnRecipeUnlessOneIsStated) {
  EXPECT_EQ(recipe_of(transformer).optimizer, "adamw");
  EXPECT_EQ(recipe_of(transformer + "epochs = 20").warmup, 2);
  EXPECT_EQ(recipe_of(transformer + "clip_norm = 0").clip_norm, 0);
  EXPECT_EQ(recipe_of(transformer + "weights = 'none'").layer_decay, 1);
  for (const char* key : {"lr = 1e-3", "optimizer = 'adam'", "freeze = 'backbone'"}) {
    const Recipe recipe = recipe_of(transformer + key);
    EXPECT_EQ(std::tuple(recipe.optimizer, recipe.lr, recipe.warmup, recipe.clip_norm, recipe.layer_decay),
              std::tuple("adam", 1e-3F, 0.F, 0.F, 1.F))
        << key;
    EXPECT_FALSE(recipe.decay_norms_and_biases);
  }
  const std::string phases = transformer + "phases = [{ freeze = 'backbone' }, {}, { lr = 1e-5 }]";
  EXPECT_THAT(
      (Names{recipe_of(phases, 0).optimizer, recipe_of(phases, 1).optimizer, recipe_of(phases, 2).optimizer}),
      ElementsAre("adam", "adamw", "adam"));
  EXPECT_TRUE(recipe_of("[member.a]\nbackbone = 'resnet18'").decay_norms_and_biases);
}

TEST(Job, FrozenFeaturesAreSharedAcrossDropPathsButNotAcrossPreprocessing) {
  const std::string member = small + transformer + "freeze = 'blocks.9'\n";
  EXPECT_EQ(find_frozen_prefixes(job_of(member + "drop_path = [0, 0.1]")).all.size(), 1);
  EXPECT_EQ(find_frozen_prefixes(job_of(member + "preprocess.crop = [0, 0.1]")).all.size(), 2);
  EXPECT_THAT([&] { study_from(member + "[member.b]\nfrom = 'a'\npreprocess.pad = true"); },
              is_refused("same preprocess"));
}

TEST(Balance, WeighsEachClassEquallyWithinEachSource) {
  std::vector<data::Sample> samples = twelve_samples();
  // The training rows have the classes 0, 1, 2, 0 in one source, and 1, 2, 0 in the other.
  for (int row = 0; row < 4; ++row) samples[row].source = "first";
  const std::string member = small + transformer + "balance = 'source'\n";
  const Job job = job_of(member, samples);
  std::vector<float> weights = image_weights(job, job.fits[0]);
  std::ranges::sort(weights);
  EXPECT_THAT(weights, testing::Pointwise(testing::FloatEq(), {0.F, 0.F, 0.F, 0.F, 0.F, 2 / 3.F, 2 / 3.F, 1.F,
                                                               1.F, 1.F, 4 / 3.F, 4 / 3.F}));
  EXPECT_NE(job_of(member).fits[0].key, job.fits[0].key);
  EXPECT_THAT([&] { study_from(member + "oversample = true"); }, is_refused("leave out oversample"));
}

TEST(Normalisation, FollowsTheKeysAndThenAKnownRepository) {
  const auto mean = [](const std::string& keys) {
    const Study study = study_from("[member.a]\nbackbone = 'vit_base_patch14_dinov2'\n" + keys);
    return networks_of(study.members, 2)[0][0].trunks[0].graph.nodes[1].mean;
  };
  EXPECT_THAT(mean("weights = 'hf:microsoft/rad-dino'"), ElementsAre(0.5307F, 0.5307F, 0.5307F));
  EXPECT_THAT(mean("weights = 'hf:lab/other'"), ElementsAre(0.485F, 0.456F, 0.406F));
  EXPECT_THAT(mean("weights = 'hf:microsoft/rad-dino'\nmean = [0.5, 0.25, 1]"), ElementsAre(0.5, 0.25, 1));
  EXPECT_THAT([&] { mean("mean = [0.5, 0.25]"); }, is_refused("one number, or three"));
  EXPECT_THAT([&] { mean("mean = 0.5\nstandardise = true"); }, is_refused("standardise"));
}

TEST(Methods, SayWhatRadDinoHasSeen) {
  EXPECT_THAT(run::methods_text(study_from(transformer), twelve_samples()),
              testing::Contains(HasSubstr("all of NIH")));
}

}  // namespace
}  // namespace consilium::study
