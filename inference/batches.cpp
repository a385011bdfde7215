#include "inference/batches.h"

#include <algorithm>
#include <format>
#include <future>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/error.h"
#include "base/parallel.h"
#include "data/images/prepare.h"
#include "network/model_file.h"
#include "trainer/classical/classical.h"

namespace consilium::inference {
namespace {

/// The worker reads the models again for each batch, which this many images make up for.
constexpr size_t most_images = 2048;
constexpr size_t most_bytes = size_t{128} << 20;

trainer::TestAugment views_of(const run::SavedModel& model) {
  return model.test_augment == 0 ? trainer::TestAugment{}
                                 : trainer::TestAugment{model.test_augment, model.augment, model.seed};
}

std::string precision_of(const Trained& trained) {
  if (!trained.choice.precision.empty()) return trained.choice.precision;
  const auto network = std::ranges::find_if_not(
      trained.parts, [](const Part& part) { return trainer::is_classical_model(part.file); });
  const bool fp32 = network == trained.parts.end() || network::read_model(network->file).precision == "fp32";
  return fp32 ? "fp32" : "auto";
}

}  // namespace

trainer::Request Batch::request(trainer::Ask ask, const ModelInput& input) const {
  return {.ask = ask,
          .images = static_cast<int>(items.size()),
          .height = input.height,
          .width = input.width,
          .columns = columns,
          .pixels = pixels.at(input)};
}

Batch load_batch(const std::vector<ModelInput>& inputs, size_t first, size_t end, const ImageLoader& load) {
  std::vector<std::vector<data::Image>> loaded(end - first);
  std::vector<std::pair<int, int>> sizes(loaded.size());
  parallel_for(loaded.size(), [&](size_t i) {
    const std::optional<MaskedImage> image = load(first + i);
    if (!image) return;
    sizes[i] = {image->image.height, image->image.width};
    for (const auto& [height, width, preprocess] : inputs)
      loaded[i].push_back(data::prepare(image->image, image->lungs, preprocess, height, width));
  });
  Batch batch;
  for (size_t i = 0; i < loaded.size(); ++i) {
    if (loaded[i].empty()) continue;
    batch.items.push_back(first + i);
    batch.sizes.push_back(sizes[i]);
    const std::vector<data::Image> forms = std::exchange(loaded[i], {});
    for (size_t form = 0; form < forms.size(); ++form)
      batch.pixels[inputs[form]] += bytes_of(forms[form].pixels);
  }
  return batch;
}

void for_each_batch(const Trained& trained, size_t count, size_t most, const ImageLoader& load,
                    const study::Columns& columns,
                    const std::function<void(const Server&, const Batch&)>& use) {
  std::set<ModelInput> inputs;
  size_t bytes = 0;
  for (const Part& part : trained.parts)
    if (inputs.insert(input_of(part.saved)).second) bytes += part.saved.height * part.saved.width;
  const size_t step = std::clamp<size_t>(most_bytes / bytes, 1, most);
  const auto start_loading = [&](size_t first) {
    return std::async(std::launch::async, load_batch, std::vector(inputs.begin(), inputs.end()), first,
                      std::min(first + step, count), std::cref(load));
  };

  std::future<Batch> next = start_loading(0);
  const Server server(trained.choice.device, precision_of(trained));
  trained.log(std::format("{} on {} (images: {}, trained models: {})\n", trained.choice.model,
                          server.description(), count, trained.parts.size()));
  for (size_t first = 0; first < count; first += step) {
    Batch batch = next.get();
    batch.columns = study::select(columns, batch.items);
    if (first + step < count) next = start_loading(first + step);
    if (!batch.items.empty()) use(server, batch);
    if (count > step) trained.log(std::format("{} of {} images\n", std::min(first + step, count), count));
  }
}

void score_batch(const Server& server, const Trained& trained, const Batch& batch, PartScores& scores) {
  const size_t each = batch.items.size() * trained.classes().size();
  for (std::vector<Part> parts = trained.parts; !parts.empty();) {
    // Parts that see the same pixels go in one request, where they share their frozen layers.
    const run::SavedModel model = parts.back().saved;
    const auto alike = std::ranges::stable_partition(parts, [&](const Part& part) {
      return input_of(part.saved) != input_of(model) || views_of(part.saved) != views_of(model);
    });
    trainer::Request request = batch.request(trainer::Ask::predict, input_of(model));
    request.test_augment = views_of(model);
    for (const Part& part : alike) request.models.push_back(part.file);
    const std::vector<float> answer = server.ask(request);
    if (answer.size() != each * alike.size())
      throw InputError("the files of '" + model.name + "' do not have the classes of " +
                       trained.folder.string());
    auto start = answer.begin();
    for (const Part& part : alike) {
      statistics::Probabilities& rows = scores[{part.saved.name, part.fold}];
      rows.insert(rows.end(), start, start + each);
      start += each;
    }
    parts.erase(alike.begin(), alike.end());
  }
}

statistics::Probabilities combined(const Trained& trained, const std::string& model,
                                   const PartScores& scores) {
  return ensemble::apply(trained.fitted, model, trained.choice.fold,
                         [&](const std::string& member, int fold) { return scores.at({member, fold}); });
}

Scored score_images(const Trained& trained, size_t count, const ImageLoader& load,
                    const study::Columns& columns) {
  Scored scored;
  for_each_batch(trained, count, most_images, load, columns, [&](const Server& server, const Batch& batch) {
    scored.items.insert(scored.items.end(), batch.items.begin(), batch.items.end());
    score_batch(server, trained, batch, scored.scores);
  });
  return scored;
}

}  // namespace consilium::inference
