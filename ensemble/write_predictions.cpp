#include <algorithm>
#include <charconv>

#include "base/csv.h"
#include "base/parallel.h"
#include "ensemble/prediction_files.h"

namespace consilium::ensemble {
namespace {

// The shortest text that reads back as the same number, at the precision that it was computed in.
void append_probability(std::string& text, double probability) {
  char digits[32] = {','};
  const auto single = static_cast<float>(probability);
  const auto written = single == probability ? std::to_chars(digits + 1, std::end(digits), single)
                                             : std::to_chars(digits + 1, std::end(digits), probability);
  text.append(digits, written.ptr);
}

// `images` holds each image's cells: its id and label.
std::string rows_of(const statistics::Predictions& predictions, const statistics::Model& model,
                    const std::vector<std::string>& images) {
  const bool auxiliary = model.role == statistics::Role::auxiliary;
  const std::string target = auxiliary ? "," + csv_cell(predictions.classes[model.target]) : "";
  const int width = predictions.width(model);
  std::string text;
  const auto add = [&](const std::string& lead, const std::vector<int>& rows,
                       const statistics::Probabilities& values) {
    for (size_t row = 0; row < rows.size(); ++row) {
      text.append(lead).append(images[rows[row]]).append(target);
      for (int k = auxiliary ? 1 : 0; k < width; ++k) append_probability(text, values[row * width + k]);
      text += '\n';
    }
  };
  for (size_t k = 0; k < predictions.folds.size(); ++k) {
    const std::string lead = csv_cell(model.name) + "," + csv_cell(predictions.fold_name(k));
    add(lead + ",validation,", predictions.folds[k].validation, model.folds[k].validation);
    add(lead + ",test,", predictions.folds[k].test, model.folds[k].test);
  }
  return text;
}

void write_rows(const fs::path& path, const statistics::Predictions& predictions,
                std::span<const statistics::Model* const> models,
                const std::vector<std::string>& value_columns) {
  std::vector<std::string> header = {"model", "fold", "split", "id", "label"}, images;
  header.insert(header.end(), value_columns.begin(), value_columns.end());
  images.reserve(predictions.images.size());
  for (const int label : predictions.targets.class_indices())
    images.push_back(csv_cell(predictions.images[images.size()].id) + "," +
                     csv_cell(predictions.classes[label]));
  NewFile file(path);
  file.append(csv_row(header));
  constexpr size_t at_once = 16;
  for (size_t first = 0; first < models.size(); first += at_once) {
    std::vector<std::string> texts(std::min(at_once, models.size() - first));
    parallel_for(texts.size(),
                 [&](size_t m) { texts[m] = rows_of(predictions, *models[first + m], images); });
    for (const auto& text : texts) file.append(text);
  }
  file.commit();
}

std::string images_text(const statistics::Predictions& predictions) {
  const auto row = [](const std::string& id, const std::string& group, std::vector<std::string> cells) {
    cells.insert(cells.begin(), {id, group});
    return csv_row(cells);
  };
  std::string text = row("id", "group", predictions.columns);
  for (const statistics::ImageRecord& image : predictions.images)
    text += row(image.id, image.group, image.values);
  return text;
}

}  // namespace

void write_predictions(const fs::path& folder, const statistics::Predictions& predictions) {
  std::vector<const statistics::Model*> whole, auxiliary;
  for (const statistics::Model& model : predictions.models)
    (model.role == statistics::Role::auxiliary ? auxiliary : whole).push_back(&model);
  std::vector<std::string> columns;
  columns.reserve(predictions.classes.size());
  for (const auto& name : predictions.classes) columns.push_back("p_" + name);
  if (!auxiliary.empty()) write_rows(folder / auxiliary_file, predictions, auxiliary, {"target", "p"});
  const bool grouped = std::ranges::any_of(
      predictions.images, [](const statistics::ImageRecord& one) { return !one.group.empty(); });
  if (grouped || !predictions.columns.empty()) write_file(folder / images_file, images_text(predictions));
  // Last, so that `combine` never finds it without the others.
  write_rows(folder / predictions_file, predictions, whole, columns);
}

}  // namespace consilium::ensemble
