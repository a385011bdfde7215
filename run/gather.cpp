#include "run/gather.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "run/image_records.h"

namespace consilium::run {
namespace {

/// The positions in `values`, from that of the least value to that of the greatest.
std::vector<int> ascending(const std::vector<int>& values) {
  std::vector<int> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int position) { return values[position]; });
  return order;
}

/// One side of a fold, which the job lists in another order than the predictions do.
struct Side {
  std::vector<int> images;  ///< In the predictions, ascending.
  std::vector<int> order;   ///< For each of those, its position in the job's list.

  Side(std::vector<int> in_job, const std::vector<int>& image_of) : images(std::move(in_job)) {
    for (int& image : images) image = image_of[image];
    order = ascending(images);
    std::ranges::sort(images);
  }

  statistics::Probabilities reordered(const std::vector<float>& scores, size_t width) const {
    if (scores.size() != order.size() * width) throw std::runtime_error("a result under fits/ lacks rows");
    statistics::Probabilities result;
    result.reserve(scores.size());
    for (const size_t row : order)
      result.insert(result.end(), &scores[row * width], &scores[row * width] + width);
    return result;
  }
};

const study::ModelScores& scores_of(const study::FitResult& result, const std::string& model) {
  const auto found = std::ranges::find(result.scores, model, &study::ModelScores::model);
  if (found == result.scores.end()) throw std::runtime_error("a result under fits/ lacks the model " + model);
  return *found;
}

}  // namespace

FitResults read_results(const study::Job& job) {
  FitResults results;
  results.reserve(job.fits.size());
  for (const study::Fit& fit : job.fits) results.push_back(study::read_result(job, fit));
  return results;
}

statistics::Predictions gather_predictions(const StudyJob& made, const FitResults& results,
                                           const data::Index& index) {
  const ImageRecords records(index);
  statistics::Predictions all{.classes = index.classes, .columns = records.columns()};
  std::vector<int> image_of(made.rows.size());
  const std::vector<int> order = ascending(made.rows);
  all.targets = made.job.targets.select(order);
  for (const int in_job : order) {
    const data::Sample& sample = index.samples[made.rows[in_job]];
    image_of[in_job] = static_cast<int>(all.images.size());
    all.images.push_back(records.of(sample));
  }
  std::vector<Side> validation, test;
  for (const study::FoldRows& fold : made.job.folds) {
    all.folds.push_back({validation.emplace_back(fold.validation, image_of).images,
                         test.emplace_back(fold.test, image_of).images});
  }
  for (const auto& [saved, repeats, fits] : made.models) {
    if (!std::ranges::all_of(fits, [&](int fit) { return results[fit].has_value(); })) continue;
    statistics::Model model{
        .name = saved.name, .role = saved.role, .target = saved.positive, .repeats = repeats};
    for (size_t fold = 0; fold < fits.size(); ++fold) {
      const study::ModelScores& scores = scores_of(*results[fits[fold]], saved.name);
      model.folds.push_back({validation[fold].reordered(scores.validation, all.width(model)),
                             test[fold].reordered(scores.test, all.width(model))});
    }
    all.models.push_back(std::move(model));
  }
  return all;
}

}  // namespace consilium::run
