#include "inference/bundle.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/record.h"
#include "base/writable.h"
#include "data/store/known_images.h"
#include "inference/onnx_ensemble.h"
#include "inference/shared_weights.h"
#include "network/onnx_layers.h"
#include "statistics/json.h"
#include "study/fits/json.h"
#include "trainer/classical/classical.h"

namespace consilium::inference {
namespace {

constexpr RecordFormat bundle_format{"consilium.bundle", 1};
constexpr const char* bundle_file = "bundle.json";
constexpr const char* onnx_file = "model.onnx";

/// Its key, or empty for none.
std::string first_step(const data::Preprocess& preprocess) {
  if (preprocess.lungs) return "lungs";
  if (preprocess.equalise != "none") return "equalise";
  return preprocess.crop > 0 ? "crop" : preprocess.pad ? "pad" : "";
}

void check_part(const Part& part, bool onnx) {
  const auto refuse = [&](const std::string& cause) {
    return InputError("cannot export the member '" + part.saved.name + "': " + cause +
                      "; choose a model without it with --model");
  };
  if (trainer::is_classical_model(part.file)) {
    if (trainer::inspect_classical(part.file).holds_training_pixels) throw refuse("it holds training pixels");
    if (onnx) throw refuse("--onnx takes networks only");
    return;
  }
  if (onnx && part.saved.test_augment > 0) throw refuse("--onnx takes no test-time augmentation");
  if (const std::string step = first_step(part.saved.preprocess); onnx && !step.empty())
    throw refuse("--onnx takes images that are only resized, and cannot hold preprocess." + step);
  const network::ModelFile model = network::read_model(part.file);
  try {
    network::onnx::Writer trial;
    if (onnx) network::onnx::add_layers(trial, join(model.network), model.weights);
  } catch (const InputError& error) {
    throw refuse(error.what());
  }
}

/// Opens all that will be copied, so that an incomplete run does not cost an earlier bundle.
void check_source(const Trained& trained, bool onnx) {
  for (const Part& part : trained.parts) check_part(part, onnx);
  const data::KnownImages known(trained.folder / run::known_images_file);
}

/// A bundle counts as one from its bundle.json on, and as complete once it has its manifest.
void clear_for_bundle(const fs::path& folder, const fs::path& source) {
  if (!fs::exists(folder)) return;
  if (fs::equivalent(folder, source) || !fs::is_directory(folder) ||
      !(fs::is_empty(folder) || bundled_choice(folder)))
    throw InputError(folder.string() + " is in use; name a new or empty folder with -o");
  fs::remove(folder / run::manifest_file);
  fs::remove_all(folder / "models");
  fs::remove(folder / onnx_file);
  fs::remove(network::onnx::external_data_path(folder / onnx_file));
}

using Networks = std::map<fs::path, network::ModelFile>;

/// Writes the tensors that several networks have, and returns the networks without them.
Networks copy_shared_weights(const Trained& trained, const fs::path& folder) {
  Networks networks;
  for (const Part& part : trained.parts) {
    if (!trainer::is_classical_model(part.file))
      networks[part.saved.files[part.fold]] = network::read_model(part.file);
  }
  for (const auto& [file, arrays] : share_weights(networks)) network::write_arrays(folder / file, arrays);
  return networks;
}

/// Copies a part, and says how another program should feed it.
nlohmann::json copy_part(const Part& part, const Networks& networks, const fs::path& folder) {
  const std::string& file = part.saved.files[part.fold];
  nlohmann::json entry{{"model", part.saved.name},
                       {"fold", part.fold},
                       {"file", file},
                       {"height", part.saved.height},
                       {"width", part.saved.width}};
  if (part.saved.preprocess != data::Preprocess{}) entry["preprocess"] = part.saved.preprocess;
  for (const run::InputColumn& column : part.saved.inputs)
    entry["inputs"].push_back({{"name", column.name}, {"categories", column.categories}});
  if (trainer::is_classical_model(part.file)) {
    write_file(folder / file, MappedFile(part.file).bytes());
    return entry;
  }
  const network::ModelFile& model = networks.at(file);
  network::write_model(folder / file, model);
  for (const auto& [shared, prefix] : model.shared)
    entry["shared"].push_back(
        {{"file", (fs::path(file).parent_path() / shared).lexically_normal()}, {"prefix", prefix}});
  for (const network::Node& node : join(model.network).nodes)
    if (node.is(network::op::colour))
      entry["normalisation"].push_back(
          {{"standardise", node.standardise}, {"mean", node.mean}, {"deviation", node.deviation}});
  return entry;
}

void describe(const Trained& trained, const nlohmann::json& parts, const fs::path& folder) {
  const auto or_null = [](const auto& value) { return value ? nlohmann::json(*value) : nlohmann::json(); };
  const statistics::Calibration calibration = trained.calibration();
  const std::string text = record_text(bundle_format, {{"model", trained.choice.model},
                                                       {"fold", or_null(trained.choice.fold)},
                                                       {"classes", trained.classes()},
                                                       {"max_side", trained.manifest.max_side},
                                                       {"temperature", calibration.temperature},
                                                       {"positive", trained.fitted.options.positive},
                                                       {"threshold", or_null(calibration.threshold)},
                                                       {"findings", calibration.findings},
                                                       {"parts", parts}});
  write_file(folder / bundle_file, nlohmann::json::parse(text).dump(2) + "\n");
}

}  // namespace

void write_bundle(const Trained& trained, const BundleOptions& options) {
  check_source(trained, options.onnx);
  const fs::path folder = options.output;
  check_writable_folder(folder);
  clear_for_bundle(folder, trained.folder);
  nlohmann::json parts = nlohmann::json::array();
  describe(trained, parts, folder);
  const Networks networks = copy_shared_weights(trained, folder);
  for (const Part& part : trained.parts) parts.push_back(copy_part(part, networks, folder));
  describe(trained, parts, folder);
  ensemble::write_fitted(folder, trained.fitted);
  data::write_known_digests(trained.folder / run::known_images_file, folder / run::known_images_file);
  if (options.onnx) write_onnx(trained, folder / onnx_file, int64_t{options.external_mib} << 20);
  run::write_manifest(folder, trained.manifest);
}

std::optional<Choice> bundled_choice(const fs::path& folder) {
  const fs::path path = folder / bundle_file;
  if (!fs::exists(path)) return {};
  Choice choice;
  read_record(bundle_format, read_file(path), path, [&](const nlohmann::json& fields) {
    fields.at("model").get_to(choice.model);
    if (!fields.at("fold").is_null()) choice.fold = fields.at("fold").get<int>();
  });
  return choice;
}

}  // namespace consilium::inference
