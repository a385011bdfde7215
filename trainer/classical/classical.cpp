#include "trainer/classical/classical.h"

#include <fcntl.h>

#include <array>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/damaged.h"
#include "base/json_fields.h"
#include "base/parallel.h"
#include "base/record.h"
#include "network/tensors/checksum.h"
#include "study/fits/json.h"
#include "study/fits/sampling.h"
#include "trainer/classical/features.h"
#include "trainer/classical/kinds.h"

namespace consilium::trainer {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON(ClassicalModel, settings, height, width, classes, holds_training_pixels)
// NOLINTEND(bugprone-macro-parentheses)

namespace {

constexpr RecordFormat classical_format{"consilium.classical", 1};

struct Kind {
  std::string_view kind;
  network::Arrays (*fit)(const TrainingSet&, const ThreadPool&);
  std::vector<float> (*predict)(const Learned&, const Samples&, const ThreadPool&);
  bool holds_training_pixels;
  double fit_share;  ///< Of the time of a fit, roughly. The rest is prediction.
};

constexpr auto kinds = std::to_array<Kind>({
    {"knn", fit_neighbours, predict_neighbours, true, 0.1},
    {"forest", fit_forest, predict_forest, false, 0.95},
});

const Kind& find_kind(const std::string& kind) {
  std::vector<std::string> known;
  for (const Kind& learner : kinds) {
    if (learner.kind == kind) return learner;
    known.emplace_back(learner.kind);
  }
  throw unknown_name("kind of model", kind, known);
}

Learned load(const fs::path& path) {
  Learned model{.arrays = network::read_arrays(path), .path = path};
  read_record(classical_format, model.arrays.metadata[classical_format.kind], path,
              [&](const nlohmann::json& fields) { fields.get_to(model.about); });
  network::refuse_zeroed_weights(model.arrays, path);
  if (model.about.classes < 1) throw Damaged(path.string() + " is damaged: it has no classes");
  return model;
}

/// The result refers to its arguments.
Samples samples_in(const File& pixels, size_t image_size, const Features& features,
                   const std::vector<int>& rows) {
  return {rows.size(), features.size(), [&, image_size](size_t row, uint8_t* into) {
            std::vector<uint8_t> image(image_size);
            pixels.read_at(rows[row] * image_size, image.data(), image_size);
            features.extract(image.data(), into);
          }};
}

}  // namespace

void ThreadPool::run(size_t count, const std::function<void(size_t)>& body, double from, double until) const {
  const std::thread::id caller = std::this_thread::get_id();
  const auto step = [&](size_t i) {
    if (progress && std::this_thread::get_id() == caller) progress(from + (until - from) * i / count);
    body(i);
  };
  parallel_for(count, step, std::max(threads, 1));
}

std::vector<float> prevalences(const targets::Targets& targets, std::span<const float> otherwise) {
  std::vector<float> sums(targets.width()), known(targets.width());
  for (size_t row = 0, rows = targets.size(); row < rows; ++row) {
    for (int finding = 0; finding < targets.width(); ++finding) {
      sums[finding] += static_cast<float>(targets.value(row, finding));
      known[finding] += targets.is_known(row, finding) ? 1 : 0;
    }
  }
  for (size_t finding = 0; finding < sums.size(); ++finding)
    sums[finding] = known[finding] > 0  ? sums[finding] / known[finding]
                    : otherwise.empty() ? 0
                                        : otherwise[finding];
  return sums;
}

study::FitResult fit_classical(const study::Job& job, const study::Fit& fit, int threads,
                               const Progress& progress) {
  const study::ClassicalFit& settings = fit.classical.value();
  const Kind& learner = find_kind(settings.kind);
  const study::FoldRows& fold = job.folds.at(fit.fold);
  const Features features(settings, fit.height, fit.width);
  const File pixels(study::pixels_path(job, fit.height, fit.width, fit.preprocess), O_RDONLY);
  const size_t image_size = static_cast<size_t>(fit.height) * fit.width;
  const auto pool = [&](double from, double until) {
    return ThreadPool{threads, [=, &progress](double share) {
                        if (progress) progress(from + (until - from) * share);
                      }};
  };

  TrainingSet training_set{.settings = settings,
                           .samples = samples_in(pixels, image_size, features, fold.train),
                           .targets = study::targets_of(job, fit, fold.train),
                           .key = Key(fit.seed).with(settings.kind).with(fit.fold),
                           .scratch = job.scratch};
  const int width = training_set.targets.width();
  if (fold.train.empty()) throw InputError("the member '" + fit.member + "' has no training images");
  Learned model{{settings, fit.height, fit.width, width, learner.holds_training_pixels},
                learner.fit(training_set, pool(0, learner.fit_share))};
  model.arrays.metadata[classical_format.kind] = record_text(classical_format, model.about);

  std::vector<int> scored = fold.validation;
  scored.insert(scored.end(), fold.test.begin(), fold.test.end());
  const std::vector<float> scores =
      learner.predict(model, samples_in(pixels, image_size, features, scored), pool(learner.fit_share, 1));
  const auto test_start = scores.begin() + fold.validation.size() * width;
  study::FitResult result{.threads = threads, .precision = "fp32", .device = "cpu"};
  for (const study::Output& output : fit.outputs) {
    network::write_arrays(job.run / study::model_path(fit, output), model.arrays);
    if (output.predicts)
      result.scores.push_back({output.model, {scores.begin(), test_start}, {test_start, scores.end()}});
  }
  return result;
}

bool is_classical_model(const fs::path& path) {
  return network::read_metadata(path).contains(classical_format.kind);
}

ClassicalModel inspect_classical(const fs::path& path) {
  const Learned model = load(path);
  // Each kind checks its tensors before it predicts.
  const Features features(model.about.settings, model.about.height, model.about.width);
  find_kind(model.about.settings.kind).predict(model, {.features = features.size()}, {});
  return model.about;
}

std::vector<float> predict_classical(const fs::path& path, std::span<const uint8_t> images, int threads) {
  const Learned model = load(path);
  const ClassicalModel& about = model.about;
  const Features features(about.settings, about.height, about.width);
  const size_t image_size = static_cast<size_t>(about.height) * about.width;
  const Samples samples{images.size() / image_size, features.size(), [&](size_t row, uint8_t* into) {
                          features.extract(&images[row * image_size], into);
                        }};
  return find_kind(about.settings.kind).predict(model, samples, {threads});
}

}  // namespace consilium::trainer
