#include "run/methods_text.h"
#include "tests/study/support.h"

namespace consilium::study {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(Methods, ClaimASplitByPatientOnlyAsFarAsPatientsAreKnown) {
  const Study study = study_from("[member.a]\nkind = 'knn'");
  std::vector<data::Sample> samples = twelve_samples();
  const auto splits = [&] { return run::methods_text(study, samples).front(); };
  EXPECT_THAT(splits(), AllOf(HasSubstr("No patient ids"), Not(HasSubstr("each patient"))));
  samples[0].patient = "1";
  EXPECT_THAT(splits(), AllOf(HasSubstr("each patient"), HasSubstr("without a patient id (11)")));
  for (data::Sample& sample : samples) sample.patient = "1";
  EXPECT_EQ(splits(), "Splits kept each patient, and each set of duplicates, on one side.");
}

TEST(Methods, DescribeMembersThatDifferBySeedOnce) {
  const Study study = study_from(R"(
    [member.a]
    backbone = "resnet18"
    seeds = [1, 2]
    size = [64, 96]
    freeze = "layer2"
    epochs = 3
    augment.hflip = true)");
  EXPECT_EQ(run::methods_text(study, twelve_samples()).at(1),
            "Models a+seed=1 and a+seed=2 (64 × 96 pixels): resnet18 from ImageNet weights, "
            "trained for 3 epochs with the layers up to layer2 frozen, Adam at a learning rate of 0.001, "
            "batches of 32, cross-entropy and augmentation drawn afresh each epoch (horizontal flips).");
}

}  // namespace
}  // namespace consilium::study
