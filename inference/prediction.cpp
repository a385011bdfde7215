#include "inference/prediction.h"

#include <algorithm>
#include <format>

#include "base/csv.h"
#include "base/writable.h"
#include "data/store/known_images.h"
#include "inference/batches.h"
#include "run/run_folder.h"
#include "statistics/labels.h"

namespace consilium::inference {
namespace {

std::vector<std::string> header_of(const std::vector<std::string>& classes, bool threshold) {
  std::vector<std::string> header{"id", "prediction"};
  for (const std::string& name : classes) header.push_back("p_" + name);
  header.emplace_back("in_training_data");
  if (threshold) header.emplace_back("above_threshold");
  return header;
}

std::string summary_of(const std::vector<std::string>& classes, const statistics::Probabilities& plain,
                       const statistics::Calibration& calibration, size_t seen) {
  const size_t width = classes.size();
  std::vector<int> counts(width);
  int without = 0;
  for (size_t row = 0; row < plain.size() / width; ++row) {
    const std::vector<int> called = called_labels(plain, row, width, calibration);
    for (const int label : called) ++counts[label];
    without += called.empty() ? 1 : 0;
  }
  std::string text;
  for (size_t k = 0; k < width; ++k) text += std::format("{:>8}  {}\n", counts[k], classes[k]);
  if (!calibration.findings.empty()) text += std::format("{:>8}  with none of these findings\n", without);
  if (seen > 0)
    text += std::format("{:>8}  of them duplicate the training data: see in_training_data\n", seen);
  return text;
}

}  // namespace

void check_table_file(const fs::path& path, const ImageFiles& images) {
  if (path.has_filename() && !fs::exists(path)) return check_writable_file(path);
  if (!fs::is_regular_file(path))
    throw InputError(path.string() + " is not a plain file; name one with -o, such as new.csv");
  if (run::holds_run(path.parent_path()) && !MappedFile(path).bytes().starts_with("id,prediction,"))
    throw InputError(path.string() + " belongs to a run; name another file with -o");
  images.refuse_to_replace({path});
  check_writable_file(path);
}

Predicted predict(const Trained& trained, ImageFiles& images, const study::Columns& columns,
                  bool calibrated) {
  const data::KnownImages known(trained.folder / run::known_images_file);
  std::vector<char> seen(images.size());
  const Scored scored = score_images(
      trained, images.size(),
      [&](size_t item) {
        std::optional<MaskedImage> image = images.load(item);
        seen[item] = static_cast<char>(image && known.contains(image->image));
        return image;
      },
      columns);
  images.report_bad();

  const std::vector<std::string>& classes = trained.classes();
  const size_t width = classes.size();
  const statistics::Calibration calibration = trained.calibration();
  const std::optional<double> threshold = calibration.threshold;
  const int positive = ensemble::positive_class(trained.fitted.options, classes);
  const statistics::Probabilities plain = combined(trained, trained.choice.model, scored.scores);
  const statistics::Probabilities shown =
      calibrated ? statistics::calibrated(plain, width, calibration) : plain;
  std::string table = csv_row(header_of(classes, threshold.has_value()));
  for (size_t row = 0; row < scored.items.size(); ++row) {
    std::vector<std::string> cells{images[scored.items[row]].id,
                                   statistics::prediction_text(classes, plain, row, calibration)};
    for (size_t k = 0; k < width; ++k)
      cells.push_back(std::format("{}", static_cast<float>(shown[row * width + k])));
    cells.emplace_back(seen[scored.items[row]] != 0 ? "1" : "0");
    if (threshold) cells.emplace_back(plain[row * width + positive] >= *threshold ? "1" : "0");
    table += csv_row(cells);
  }
  return {table, summary_of(classes, plain, calibration, std::ranges::count(seen, 1))};
}

}  // namespace consilium::inference
