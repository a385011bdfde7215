#include "trainer/classical/classical.h"

#include <fcntl.h>

#include <array>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/error.h"
#include "base/parallel.h"
#include "trainer/classical/features.h"
#include "trainer/classical/learner.h"
#include "trainer/model/json.h"
#include "trainer/model/record.h"
#include "trainer/model/sampling.h"

namespace consilium::trainer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ClassicalModel, settings, height, width, classes, holds_training_pixels)

namespace {

constexpr RecordFormat classical_format{"consilium.classical", 1};

struct Learner {
  std::string_view kind;
  Arrays (*fit)(const Lesson&, const Crew&);
  std::vector<float> (*predict)(const Learned&, const Samples&, const Crew&);
  bool holds_training_pixels;
  double fit_share;  ///< Of the time of a fit, roughly. The rest is prediction.
};

constexpr auto learners = std::to_array<Learner>({
    {"knn", fit_neighbours, predict_neighbours, true, 0.1},
    {"forest", fit_forest, predict_forest, false, 0.95},
});

const Learner& find_learner(const std::string& kind) {
  std::vector<std::string> known;
  for (const Learner& learner : learners) {
    if (learner.kind == kind) return learner;
    known.emplace_back(learner.kind);
  }
  throw unknown_name("kind of model", kind, known);
}

Learned load(const fs::path& path) {
  Learned model{.arrays = read_arrays(path), .path = path};
  read_record(classical_format, model.arrays.metadata[classical_format.kind], path,
              [&](const nlohmann::json& fields) { fields.get_to(model.about); });
  if (model.about.classes < 1) throw InputError(path.string() + " is damaged: it has no classes");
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

void Crew::run(size_t count, const std::function<void(size_t)>& body, double from, double until) const {
  const std::thread::id caller = std::this_thread::get_id();
  const auto step = [&](size_t i) {
    if (progress && std::this_thread::get_id() == caller) progress(from + (until - from) * i / count);
    body(i);
  };
  parallel_for(count, step, std::max(threads, 1));
}

FitResult fit_classical(const Job& job, const Fit& fit, int threads, const Progress& progress) {
  const ClassicalFit& settings = fit.classical.value();
  const Learner& learner = find_learner(settings.kind);
  const FoldRows& fold = job.folds.at(fit.fold);
  const Features features(settings, fit.height, fit.width);
  const File pixels(pixels_path(job, fit.height, fit.width), O_RDONLY);
  const size_t image_size = static_cast<size_t>(fit.height) * fit.width;
  const auto crew = [&](double from, double until) {
    return Crew{threads, [=, &progress](double share) {
                  if (progress) progress(from + (until - from) * share);
                }};
  };

  Lesson lesson{.settings = settings,
                .samples = samples_in(pixels, image_size, features, fold.train),
                .classes = classes_of(job, fit),
                .key = Key(fit.seed).with(settings.kind).with(fit.fold),
                .scratch = job.scratch};
  for (const int row : fold.train) lesson.labels.push_back(label_of(job, fit, row));
  if (lesson.labels.empty()) throw InputError("the member '" + fit.member + "' has no training images");
  Learned model{{settings, fit.height, fit.width, lesson.classes, learner.holds_training_pixels},
                learner.fit(lesson, crew(0, learner.fit_share))};
  model.arrays.metadata[classical_format.kind] = record_text(classical_format, model.about);

  std::vector<int> scored = fold.validation;
  scored.insert(scored.end(), fold.test.begin(), fold.test.end());
  const std::vector<float> scores =
      learner.predict(model, samples_in(pixels, image_size, features, scored), crew(learner.fit_share, 1));
  const auto test_start = scores.begin() + fold.validation.size() * lesson.classes;
  FitResult result{.threads = threads, .precision = "fp32", .device = "cpu"};
  for (const Output& output : fit.outputs) {
    write_arrays(job.run / model_path(fit, output), model.arrays);
    if (output.predicts)
      result.scores.push_back({output.model, {scores.begin(), test_start}, {test_start, scores.end()}});
  }
  return result;
}

bool is_classical_model(const fs::path& path) {
  return read_arrays(path).metadata.contains(classical_format.kind);
}

ClassicalModel inspect_classical(const fs::path& path) { return load(path).about; }

std::vector<float> predict_classical(const fs::path& path, std::span<const uint8_t> images, int threads) {
  const Learned model = load(path);
  const ClassicalModel& about = model.about;
  const Features features(about.settings, about.height, about.width);
  const size_t image_size = static_cast<size_t>(about.height) * about.width;
  const Samples samples{images.size() / image_size, features.size(), [&](size_t row, uint8_t* into) {
                          features.extract(&images[row * image_size], into);
                        }};
  return find_learner(about.settings.kind).predict(model, samples, {threads});
}

}  // namespace consilium::trainer
