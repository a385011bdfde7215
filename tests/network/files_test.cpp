#include <cmath>

#include "base/digest.h"
#include "base/temporary_folder.h"
#include "network/builder.h"
#include "network/model_file.h"
#include "network/tensors/checksum.h"
#include "network/zoo/assemble.h"
#include "study/fits/fit_result.h"
#include "tests/base/refusal.h"

namespace consilium::network {
namespace {

Array floats(const std::vector<int64_t>& shape, const std::vector<float>& values) {
  return own_array(Element::Float32, shape, std::string(bytes_of(values)));
}

void replace_in(const fs::path& path, const std::string& from, const std::string& to) {
  std::string bytes = read_file(path);
  write_file(path, bytes.replace(bytes.find(from), from.size(), to));
}

/// A trunk with one weight, "a b.conv.weight", and a classifier for two classes.
ModelFile tiny_model() {
  Builder trunk, head;
  ModelFile model{.precision = "bf16"};
  model.network.trunks = {
      {"a b.", trunk.finish({trunk.convolution("conv", trunk.input({}), 1, square(1))}), 2}};
  model.network.head = head.finish({head.linear("fc", head.input({}), 2)});
  model.weights.tensors = {{"fc.weight", floats({2, 1}, {1, 2})}, {"fc.bias", floats({2}, {3, 4})}};
  return model;
}

TEST(Files, AModelTakesInItsSharedWeights) {
  const TemporaryFolder folder;
  ModelFile model = tiny_model();
  model.shared = {{"../shared", "a b."}};
  write_model(folder / "m/model", model);
  EXPECT_THAT([&] { read_model(folder / "m/model"); }, is_refused("shared"));
  write_arrays(folder / "shared", {{{"conv.weight", floats({1, 1, 1, 1}, {7})}}});
  const ModelFile read = read_model(folder / "m/model");
  EXPECT_THAT(values_of<float>(read.weights.tensors.at("a b.conv.weight")), testing::ElementsAre(7));
  EXPECT_THAT(values_of<float>(read.weights.tensors.at("fc.bias")), testing::ElementsAre(3, 4));
  EXPECT_EQ(describe(join(read.network)), describe(join(model.network)));
  EXPECT_EQ(read.network.trunks[0].frozen, 2);
  EXPECT_EQ(read.precision, "bf16");
}

TEST(Files, AnIncompleteNewerOrForeignModelIsRefused) {
  const TemporaryFolder folder;
  const fs::path path = folder / "model";
  write_model(path, tiny_model());
  EXPECT_THAT([&] { read_model(path); }, is_refused("lacks the tensor 'a b.conv.weight'"));
  replace_in(path, R"(\"format\":1)", R"(\"format\":2)");
  EXPECT_THAT([&] { read_model(path); }, is_refused("checksum"));
  write_arrays(path, {.metadata = read_metadata(path)});
  EXPECT_THAT([&] { read_model(path); }, is_refused("format 2"));
  write_arrays(path, tiny_model().weights);
  EXPECT_THAT([&] { read_model(path); }, is_refused("no sound consilium.network"));
}

TEST(Files, NoChangedBitGivesOtherWeightsOrMetadata) {
  const TemporaryFolder folder;
  const fs::path path = folder / "model";
  write_model(path, tiny_model());
  const std::string bytes = read_file(path), checksum = checksum_of(read_arrays(path));
  size_t refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    std::string changed = bytes;
    changed[at] = static_cast<char>(changed[at] ^ 1 << at % 8);
    write_unsynced(path, changed);
    try {
      Arrays read = read_arrays(path);
      // The checksum's own name may be what was hit.
      std::erase_if(read.metadata, [&](const auto& entry) { return entry.second == checksum; });
      EXPECT_EQ(checksum_of(read), checksum) << at;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, bytes.size() * 9 / 10);
}

TEST(Files, WorkComesBackAsItWasWritten) {
  const TemporaryFolder folder;
  study::Job job{.name = "é \"x\"",
                 .run = "a b",
                 .targets = targets::Targets::of_findings(2, {0, 1, 0.25, 1}, {1, 1, 1, 0}),
                 .image_keys = {~uint64_t{0}, 1},
                 .folds = {{{0}, {}, {1}}}};
  job.networks = {assemble({.trunks = {{.name = "nasnetalarge", .freeze = "cell_5"}}})};
  job.fits = {{.key = "k", .seed = ~uint64_t{1}, .neural = study::NeuralFit{.recipe = {.lr = 3e-4F}}},
              {.classical = study::ClassicalFit{"knn"}}};
  study::write_work(folder / "first", {.jobs = {job}});
  const study::Work work = study::read_work(folder / "first");
  study::write_work(folder / "second", work);
  EXPECT_EQ(read_file(folder / "first"), read_file(folder / "second"));
  EXPECT_EQ(work.jobs[0].targets, job.targets);
  EXPECT_EQ(work.jobs[0].image_keys, job.image_keys);
  EXPECT_EQ(work.jobs[0].fits[0].neural->recipe.lr, 3e-4F);
  EXPECT_FALSE(work.jobs[0].fits[0].classical || work.jobs[0].fits[1].neural);
}

TEST(Files, AResultKeepsOrderAndEveryNumber) {
  const TemporaryFolder folder;
  const study::Job job{.run = folder / "run"};
  const study::Fit fit{.key = "abc"};
  EXPECT_FALSE(study::is_finished(job, fit) || study::read_result(job, fit));
  study::write_result(
      job, fit,
      {{{"z", {0.1F, 0.9F}, {}}, {"a", {}, {1e-30F, 1}}}, {{3, 0.1, NAN, 0.5}}, 2, 4, "fp32", "cpu"});
  const study::FitResult result = study::read_result(job, fit).value();
  EXPECT_EQ(result.scores.at(0).model, "z");
  EXPECT_THAT(result.scores.at(0).validation, testing::ElementsAre(0.1F, 0.9F));
  EXPECT_THAT(result.scores.at(1).test, testing::ElementsAre(1e-30F, 1));
  EXPECT_EQ(result.history.at(0).epoch, 3);
  EXPECT_TRUE(std::isnan(result.history.at(0).validation_loss));
  EXPECT_EQ(result.threads, 4);
}

}  // namespace
}  // namespace consilium::network
