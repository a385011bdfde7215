#include "inference/cases.h"

#include <algorithm>
#include <map>

#include "ensemble/methods.h"
#include "inference/overlay.h"

namespace consilium::inference {
namespace {

struct Case {
  int row = 0;  ///< In the store.
  int prediction = 0;
  bool right = false;
  double probability = 0;
  int rank = 0;  ///< Among the cases of this label and prediction, from the surest.
};

const run::PlannedModel* best_network(const run::StudyRun& run, const statistics::Predictions& predictions) {
  std::vector<const run::PlannedModel*> networks;
  ensemble::Validation validation{.truth = predictions.targets_of(predictions.folds.front().validation),
                                  .key = Key()};
  for (const run::PlannedModel& planned : run.made.models) {
    const statistics::Model* model = predictions.find(planned.saved.name);
    if (!model || model->role != statistics::Role::member || !run.made.job.fits[planned.fits.front()].neural)
      continue;
    networks.push_back(&planned);
    validation.members.push_back(&model->folds.front().validation);
  }
  return networks.empty() ? nullptr : networks[ensemble::best_member(validation)];
}

std::vector<Case> class_cases(const std::vector<int>& rows, const statistics::Probabilities& probabilities,
                              const data::Store& store) {
  const int classes = static_cast<int>(store.classes().size());
  std::vector<Case> all;
  for (size_t i = 0; i < rows.size(); ++i) {
    const int prediction = statistics::top_class(probabilities, i, classes);
    all.push_back({rows[i], prediction, store.samples()[rows[i]].label == prediction,
                   probabilities[i * classes + prediction]});
  }
  std::ranges::stable_sort(all, std::greater{}, &Case::probability);
  std::map<std::pair<int, int>, int> seen;
  for (Case& each : all) each.rank = seen[{store.samples()[each.row].label, each.prediction}]++;
  return all;
}

/// For the `chosen` finding, or without one for each: the `count` likeliest images that have it, and that
/// lack it.
std::vector<Case> finding_cases(const std::vector<int>& rows, const statistics::Probabilities& probabilities,
                                const data::Store& store, int chosen, int count) {
  const int findings = static_cast<int>(store.classes().size());
  std::vector<Case> all;
  for (int finding = 0; finding < findings; ++finding) {
    if (chosen >= 0 && finding != chosen) continue;
    std::vector<Case> known;
    for (size_t i = 0; i < rows.size(); ++i)
      if (const data::Reading reading = store.samples()[rows[i]].findings[finding]; is_known(reading))
        known.push_back(
            {rows[i], finding, reading == data::Reading::present, probabilities[i * findings + finding]});
    std::ranges::stable_sort(known, std::greater{}, &Case::probability);
    int right = 0, wrong = 0;
    for (Case& each : known) {
      each.rank = (each.right ? right : wrong)++;
      if (each.rank < count) all.push_back(each);
    }
  }
  std::ranges::stable_sort(all, std::greater{}, &Case::probability);
  return all;
}

std::string label_of(const Case& shown, const data::Store& store) {
  if (!store.index().has_findings()) return store.classes()[store.samples()[shown.row].label];
  return (shown.right ? "" : "no ") + store.classes()[shown.prediction];
}

std::vector<Case> choose_cases(const run::StudyRun& run, const statistics::Probabilities& probabilities,
                               const data::Store& store) {
  const std::vector<int>& rows = run.folds.front().test;
  const size_t count = run.study.grad_cam;
  std::vector<Case> all =
      store.index().has_findings()
          ? finding_cases(rows, probabilities, store,
                          ensemble::positive_class(run.study.statistics, store.classes()), run.study.grad_cam)
          : class_cases(rows, probabilities, store);
  std::ranges::stable_sort(all, {}, &Case::rank);

  std::vector<Case> right, wrong;
  for (const Case& each : all) (each.right ? right : wrong).push_back(each);
  wrong.resize(std::min(wrong.size(), count / 2));
  right.resize(std::min(right.size(), count - wrong.size()));
  right.insert(right.end(), wrong.begin(), wrong.end());
  return right;
}

}  // namespace

std::vector<report::Overlay> grad_cam_cases(const run::StudyRun& run,
                                            const statistics::Predictions& predictions,
                                            const data::Store& store) {
  constexpr int shown_side = 256;
  const run::PlannedModel* network = best_network(run, predictions);
  if (!network) return {};
  const run::SavedModel& model = network->saved;
  const std::vector<Case> cases = choose_cases(run, predictions.find(model.name)->folds.front().test, store);
  if (cases.empty()) return {};

  std::vector<MaskedImage> images;
  std::vector<int> classes, in_job;
  for (const Case& each : cases) {
    images.push_back(stored_image(store, each.row, std::max({shown_side, model.height, model.width}),
                                  model.preprocess.lungs));
    classes.push_back(each.prediction);
    in_job.push_back(static_cast<int>(std::ranges::find(run.made.rows, each.row) - run.made.rows.begin()));
  }
  std::vector<std::string> pngs =
      grad_cam_overlays(run.made.job.run / model.files.front(), input_of(model), images, classes,
                        study::select(run.made.job.columns, in_job));
  std::vector<report::Overlay> overlays;
  overlays.reserve(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    overlays.push_back({std::move(pngs[i]), model.name, store.samples()[cases[i].row].id,
                        label_of(cases[i], store), store.classes()[cases[i].prediction],
                        cases[i].probability});
  }
  return overlays;
}

}  // namespace consilium::inference
