#include "inference/explanation.h"

#include <algorithm>
#include <format>

#include "base/csv.h"
#include "base/parallel.h"
#include "data/images/decode.h"
#include "data/text/spelling.h"
#include "inference/batches.h"
#include "inference/overlay.h"
#include "run/run_folder.h"
#include "statistics/labels.h"
#include "trainer/classical/classical.h"

namespace consilium::inference {
namespace {

constexpr size_t most_images = 256;

/// A part's weight in a model, for one class or finding. The members of a vote or a stack count equally.
double share_of(const Part& part, const ensemble::Fitted& fitted, const std::string& name, int label) {
  const ensemble::FittedModel& model = fitted.model(name);
  if (model.members.empty()) return name == part.saved.name ? 1 : 0;
  const ensemble::Combiner& combiner = model.combiners.at(part.fold);
  double share = 0;
  for (size_t m = 0; m < model.members.size(); ++m) {
    const double weight = combiner.rule == ensemble::Rule::weighted ? combiner.weights[m]
                          : combiner.rule == ensemble::Rule::weighted_by_finding
                              ? combiner.by_finding[m][label]
                              : 1.0 / model.members.size();
    share += weight * share_of(part, fitted, model.members[m], label);
  }
  return share;
}

std::vector<Part> networks_of(const Trained& trained) {
  std::vector<Part> networks = trained.parts;
  const size_t others = std::erase_if(networks, [](const Part& part) {
    return part.saved.role == statistics::Role::clinical || trainer::is_classical_model(part.file);
  });
  if (networks.empty())
    throw InputError("Grad-CAM needs a network on images, and '" + trained.choice.model +
                     "' uses none; name one with --model");
  if (others > 0)
    trained.log("members that are not networks on images count in the prediction, but add no heat\n");
  return networks;
}

std::optional<int> class_named(const std::string& name, const Trained& trained) {
  if (name.empty()) return {};
  const auto found = data::find_spelling(trained.classes(), name);
  if (!found)
    throw unknown_name(trained.fitted.link == targets::Link::softmax ? "class" : "finding", name,
                       trained.classes());
  return *found;
}

/// The likeliest of those that are predicted; if none is, of all.
int predicted_label(const statistics::Probabilities& rows, size_t row, size_t width,
                    const statistics::Calibration& calibration) {
  const std::vector<int> called = statistics::called_labels(rows, row, width, calibration);
  if (called.empty()) return statistics::top_class(rows, row, static_cast<int>(width));
  return std::ranges::max(called, {}, [&](int label) { return rows[row * width + label]; });
}

std::vector<Heat> heat_of(const Server& server, const Trained& trained, const std::vector<Part>& networks,
                          const Batch& batch, const std::vector<int>& classes, const std::string& layer) {
  std::vector<Heat> sums(classes.size());
  for (const Part& part : networks) {
    const std::vector<Heat> maps = ask_heat(server, batch, part.file, input_of(part.saved), classes, layer);
    for (size_t i = 0; i < sums.size(); ++i)
      add_heat(sums[i], maps[i],
               static_cast<float>(share_of(part, trained.fitted, trained.choice.model, classes[i])));
  }
  return sums;
}

struct Pictures {
  fs::path overlay, heat;
};

Pictures pictures_of(const data::ImageFile& file, const ExplainOptions& options) {
  // An id may start with folders above the argument, but its pictures stay inside the output.
  fs::path stem = options.output;
  for (const fs::path& step : fs::path(file.id).relative_path()) stem /= step == ".." ? "_" : step;
  return {stem.string() + ".png", stem.string() + ".heat.png"};
}

void check_output(const ImageFiles& images, const ExplainOptions& options) {
  run::check_output_folder(options.output);
  std::vector<fs::path> outputs;
  for (size_t item = 0; item < images.size(); ++item) {
    const Pictures pictures = pictures_of(images[item], options);
    outputs.push_back(pictures.overlay);
    if (options.maps) outputs.push_back(pictures.heat);
  }
  images.refuse_to_replace(outputs);
}

fs::path write_overlay(const data::ImageFile& file, int max_side, const Heat& heat,
                       const ExplainOptions& options) {
  const data::Image image = data::decode_file(file.path, max_side);
  const Pictures pictures = pictures_of(file, options);
  write_file(pictures.overlay, overlay_png(image, heat));
  if (options.maps) data::write_png(pictures.heat, heat_image(heat, image.height, image.width));
  return pictures.overlay;
}

}  // namespace

std::string explain(const Trained& trained, ImageFiles& images, const study::Columns& columns,
                    const ExplainOptions& options) {
  check_output(images, options);
  const std::vector<Part> networks = networks_of(trained);
  const std::vector<std::string>& names = trained.classes();
  const std::optional<int> wanted = class_named(options.class_name, trained);
  const statistics::Calibration calibration = trained.calibration();
  std::string table = csv_row({"id", "class", "probability", "overlay"});
  const auto explain_batch = [&](const Server& server, const Batch& batch) {
    PartScores scores;
    score_batch(server, trained, batch, scores);
    const statistics::Probabilities rows = combined(trained, trained.choice.model, scores);
    std::vector<int> classes(batch.items.size());
    for (size_t i = 0; i < classes.size(); ++i)
      classes[i] = wanted.value_or(predicted_label(rows, i, names.size(), calibration));
    const std::vector<Heat> heat = heat_of(server, trained, networks, batch, classes, options.layer);
    std::vector<std::string> lines(classes.size());
    parallel_for(lines.size(), [&](size_t i) {
      const data::ImageFile& file = images[batch.items[i]];
      lines[i] =
          csv_row({file.id, names[classes[i]], std::format("{:.4f}", rows[i * names.size() + classes[i]]),
                   write_overlay(file, trained.manifest.max_side, heat[i], options)});
    });
    for (const std::string& line : lines) table += line;
  };
  for_each_batch(
      trained, images.size(), most_images, [&](size_t item) { return images.load(item); }, columns,
      explain_batch);
  images.report_bad();
  return table;
}

}  // namespace consilium::inference
