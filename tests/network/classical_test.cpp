#include "trainer/classical/classical.h"

#include <algorithm>

#include "base/digest.h"
#include "base/random.h"
#include "base/temporary_folder.h"
#include "network/tensors/arrays.h"
#include "tests/base/refusal.h"
#include "trainer/classical/features.h"
#include "trainer/classical/table.h"

namespace consilium::trainer {
namespace {

/// Noise of 9 x 11 pixels, in which only the middle three by three tell the class.
class Classical : public testing::TestWithParam<const char*> {
 protected:
  static constexpr int height = 9, width = 11, size = height * width, count = 300, first_test = 210;

  Classical() {
    for (int image = 0; image < count; ++image) {
      labels.push_back(image % 3);
      for (int at = 0; at < size; ++at) {
        const bool middle = std::abs(at / width - 4) <= 1 && std::abs(at % width - 5) <= 1;
        pixels.push_back(Key(image).with(at).below(50) + (middle ? 100 * (image % 3) : 0));
      }
      study::FoldRows& fold = job.folds[0];
      (image < 180 ? fold.train : image < first_test ? fold.validation : fold.test).push_back(image);
    }
    job.targets = targets::Targets::of_classes(3, labels);
    write_file(study::pixels_path(job, height, width), bytes_of(pixels));
  }

  std::vector<float> test_scores(int threads = 1) {
    return fit_classical(job, fit, threads, {}).scores.at(0).test;
  }
  fs::path saved() const { return job.run / study::model_path(fit, fit.outputs[0]); }

  double mean_score_of_the_truth() {
    const std::vector<float> scores = test_scores();
    const size_t rows = count - first_test, classes = scores.size() / rows;
    double sum = 0;
    for (size_t i = 0; i < rows; ++i)
      sum += scores[i * classes + (fit.positive < 0 ? i % 3 : i % 3 == fit.positive)];
    return sum / rows;
  }

  std::vector<uint8_t> pixels;
  std::vector<int> labels;
  TemporaryFolder folder;
  study::Job job{.run = folder / "run", .scratch = folder / "scratch", .folds = {{}}};
  study::Fit fit{
      .height = height, .width = width, .outputs = {{"m"}}, .classical = study::ClassicalFit{GetParam()}};
};

INSTANTIATE_TEST_SUITE_P(Kinds, Classical, testing::Values("knn", "forest"));

TEST_P(Classical, LearnsWhatTheMaskDoesNotHide) {
  EXPECT_GT(mean_score_of_the_truth(), 0.8);
  fit.classical->mask_centre = 0.34F;
  fit.classical->histogram = true;
  EXPECT_NEAR(mean_score_of_the_truth(), 1.0 / 3, 0.1);
}

TEST_P(Classical, TellsOneClassFromTheRest) {
  fit.positive = 2;
  EXPECT_GT(mean_score_of_the_truth(), 0.8);
  EXPECT_EQ(inspect_classical(saved()).classes, 2);
}

TEST_P(Classical, DependsOnNeitherThreadsNorTestLabels) {
  fit.classical->mask_centre = 0.5;
  const std::vector<float> alone = test_scores(1);
  std::fill(labels.begin() + first_test, labels.end(), 0);
  job.targets = targets::Targets::of_classes(3, labels);
  EXPECT_EQ(test_scores(3), alone);
}

TEST_P(Classical, TheSavedModelGivesTheSameScores) {
  fit.classical->histogram = true;
  const std::vector<float> scores = test_scores();
  EXPECT_EQ(predict_classical(saved(), std::span(pixels).subspan(first_test * size), 2), scores);
  EXPECT_TRUE(is_classical_model(saved()));
  EXPECT_EQ(inspect_classical(saved()).holds_training_pixels, fit.classical->kind == "knn");
}

TEST_P(Classical, ADamagedModelIsRefused) {
  test_scores();
  network::Arrays arrays = network::read_arrays(saved());
  network::Array& tensor = arrays.tensors.at(fit.classical->kind == "knn" ? "labels" : "nodes");
  tensor = network::own_array(tensor.element, tensor.shape, std::string(tensor.bytes.size(), 1));
  network::write_arrays(saved(), arrays);
  EXPECT_THAT([&] { predict_classical(saved(), pixels, 1); }, is_refused("damaged"));
}

TEST_P(Classical, StoppingLeavesNoModel) {
  const Progress stop = [](double) { throw std::range_error("stop"); };
  EXPECT_THROW(fit_classical(job, fit, 1, stop), std::range_error);
  EXPECT_FALSE(fs::exists(saved()));
}

TEST_P(Classical, CopesWithEqualImagesAndOneTrainingRow) {
  write_file(study::pixels_path(job, height, width), std::string(count * size, 'x'));
  const std::vector<float> scores = test_scores();
  EXPECT_FLOAT_EQ(scores[0] + scores[1] + scores[2], 1);
  job.folds[0].train = {1};
  EXPECT_EQ(test_scores()[1], 1);
}

TEST(Features, AMaskLeavesTheBorderAndItsHistogram) {
  const std::vector<uint8_t> image{1, 1, 1, 1, 2, 9, 9, 3, 4, 9, 9, 5, 1, 1, 1, 1};
  const Features features({.histogram = true, .mask_centre = 0.5}, 4, 4);
  std::vector<uint8_t> values(features.size());
  features.extract(image.data(), values.data());
  EXPECT_THAT(std::span(values).first(12), testing::ElementsAre(1, 1, 1, 1, 2, 3, 4, 5, 1, 1, 1, 1));
  EXPECT_THAT(std::span(values).subspan(12, 10), testing::ElementsAre(0, 218, 69, 69, 69, 69, 0, 0, 0, 0));
  EXPECT_EQ(Features({.mask_centre = 0.99F}, 4, 4).size(), 12);
  EXPECT_THAT([] { Features({.pixels = false}, 4, 4); }, is_refused("no features"));
}

TEST(Table, ALargeOneLiesInAFileWithoutAName) {
  const TemporaryFolder folder;
  const std::shared_ptr<uint8_t> table = allocate_table(1 << 20, folder / "scratch", 1000);
  std::fill_n(table.get(), 1 << 20, 7);
  EXPECT_EQ(std::count(table.get(), table.get() + (1 << 20), 7), 1 << 20);
  EXPECT_TRUE(fs::is_empty(folder / "scratch"));
}

}  // namespace
}  // namespace consilium::trainer
