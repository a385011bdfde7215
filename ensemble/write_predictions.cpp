#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "base/csv.h"
#include "base/parallel.h"
#include "ensemble/prediction_files.h"
#include "statistics/labels.h"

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

// An image's cells before and after its probabilities.
struct ImageCells {
  std::string before, after;
};

// Rows that one thread turns into text.
struct Piece {
  std::string lead, target;
  std::span<const int> images;
  const double* probabilities;
  int width;
};

std::string text_of(const Piece& piece, std::span<const ImageCells> cells) {
  std::string text;
  const double* row = piece.probabilities;
  for (const int image : piece.images) {
    text.append(piece.lead).append(cells[image].before).append(piece.target);
    for (int k = piece.target.empty() ? 0 : 1; k < piece.width; ++k) append_probability(text, row[k]);
    text.append(cells[image].after) += '\n';
    row += piece.width;
  }
  return text;
}

void add_pieces(const statistics::Predictions& predictions, const statistics::Model& model,
                std::vector<Piece>& pieces) {
  const bool auxiliary = model.role == statistics::Role::auxiliary;
  const std::string target = auxiliary ? "," + csv_cell(predictions.classes[model.target]) : "";
  const int width = predictions.width(model);
  const size_t most_rows = 32768 / width;
  const auto add = [&](const std::string& lead, std::span<const int> rows,
                       const statistics::Probabilities& values) {
    for (size_t first = 0; first < rows.size(); first += most_rows)
      pieces.push_back({lead, target, rows.subspan(first, std::min(most_rows, rows.size() - first)),
                        &values[first * width], width});
  };
  for (size_t k = 0; k < predictions.folds.size(); ++k) {
    const std::string lead = csv_cell(model.name) + "," + csv_cell(predictions.fold_name(k));
    add(lead + ",validation,", predictions.folds[k].validation, model.folds[k].validation);
    add(lead + ",test,", predictions.folds[k].test, model.folds[k].test);
  }
}

bool share_patients(const statistics::Predictions& predictions) {
  std::unordered_set<std::string_view> groups;
  return std::ranges::any_of(predictions.images, [&](const statistics::ImageRecord& image) {
    return !image.group.empty() && !groups.insert(image.group).second;
  });
}

void write_rows(const fs::path& path, const statistics::Predictions& predictions,
                std::span<const statistics::Model* const> models,
                const std::vector<std::string>& value_columns) {
  const targets::Targets& truth = predictions.targets;
  const bool any_unknown = truth.decisions() < std::ssize(truth.packed());
  std::vector<std::string> header = {"model", "fold", "split", "id", "label"};
  header.insert(header.end(), value_columns.begin(), value_columns.end());
  if (any_unknown) header.emplace_back(unknown_column);
  const bool grouped = share_patients(predictions);
  if (grouped) header.emplace_back("group");
  std::vector<ImageCells> cells(predictions.images.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    cells[i].before = csv_cell(predictions.images[i].id) + "," +
                      csv_cell(statistics::label_text(predictions.classes, truth, i));
    if (any_unknown) cells[i].after = "," + csv_cell(statistics::unknown_text(predictions.classes, truth, i));
    if (grouped) cells[i].after += "," + csv_cell(predictions.images[i].group);
  }
  std::vector<Piece> pieces;
  for (const statistics::Model* model : models) add_pieces(predictions, *model, pieces);
  NewFile file(path);
  file.append(csv_row(header));
  constexpr size_t at_once = 32;
  for (size_t first = 0; first < pieces.size(); first += at_once) {
    std::vector<std::string> texts(std::min(at_once, pieces.size() - first));
    parallel_for(texts.size(), [&](size_t p) { texts[p] = text_of(pieces[first + p], cells); });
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
