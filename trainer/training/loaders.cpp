#include "trainer/training/loaders.h"

#include <algorithm>
#include <format>

#include "study/fits/example_lists.h"

namespace consilium::trainer {

void Loader::fill(std::span<const study::Example> examples, std::span<const at::Tensor> inputs,
                  const Stream& stream) const {
  if (examples.empty()) return;
  for (const Part& part : parts_) {
    const auto outputs = inputs.first(part.pass ? part.pass->frozen_prefix().graph.outputs.size() : 1);
    inputs = inputs.subspan(outputs.size());
    if (part.list) {
      part.list->gather(examples, outputs, stream);
    } else if (part.pass) {
      const Chunk chunk = part.pass->compute(examples, augment_);
      std::vector<std::pair<const Chunk*, int>> rows(examples.size());
      for (size_t row = 0; row < rows.size(); ++row) rows[row] = {&chunk, row};
      gather_rows(rows, outputs, stream);
    } else {
      part.pixels->fill(examples, augment_, outputs[0]);
    }
  }
}

void Loader::extract() const {
  for (const Part& part : parts_) {
    if (part.list) part.list->extract();
  }
}

Loaders::Loaders(const Context& context, std::vector<int> fits, Tick tick)
    : context_(context),
      fits_(std::move(fits)),
      tick_(std::move(tick)),
      folder_(context.features, context.resources.cache_bytes, context.hardware.workers),
      room_(study::kept_feature_bytes(context.resources, context.hardware)) {}

Loader Loaders::training(int fit, int epoch) {
  return loader(fit, [&](FrozenPass& pass) { return training_list(pass, context_.job.fits[fit], epoch); });
}

Loader Loaders::evaluation(int fit, uint64_t augmentation) {
  return loader(
      fit, [&](FrozenPass& pass) { return evaluation_list(pass, context_.job.fits[fit], augmentation); });
}

Loader Loaders::loader(int index, const ListMaker& list_of) {
  const study::Fit& fit = context_.job.fits[index];
  const PixelSource& pixels =
      pixels_
          .try_emplace({fit.height, fit.width, fit.preprocess}, context_.job, fit.height, fit.width,
                       context_.device, context_.hardware.memory_bytes / 8, fit.preprocess)
          .first->second;
  std::vector<Loader::Part> parts;
  for (const int place : context_.frozen_prefixes.of_fit[index]) {
    Loader::Part part{&pixels};
    if (const study::FrozenPrefix& frozen_prefix = context_.frozen_prefixes.all[place];
        frozen_prefix.has_layers()) {
      part.pass =
          &passes_.try_emplace(place, context_, frozen_prefix, fit, parts.size(), pixels).first->second;
      if (context_.resources.share) part.list = list_of(*part.pass);
    }
    parts.push_back(part);
  }
  return {parts, fit.neural->recipe.augment};
}

std::shared_ptr<FeatureList> Loaders::evaluation_list(FrozenPass& pass, const study::Fit& fit,
                                                      uint64_t augmentation) {
  const std::string name =
      augmentation == 0 ? "plain" : std::format("{} test {}", study::example_key(fit), augmentation);
  return list(pass, name, fit.neural->recipe.augment, true,
              [&] { return study::evaluation_examples(context_.job, pass.frozen_prefix(), augmentation); });
}

std::shared_ptr<FeatureList> Loaders::training_list(FrozenPass& pass, const study::Fit& fit, int epoch) {
  const study::Augment& augment = fit.neural->recipe.augment;
  const auto examples_in = [&](int which) {
    return [&, which] { return study::training_examples(context_.job, pass.frozen_prefix(), fit, which); };
  };
  if (study::repeats_examples(augment)) {
    // One list serves every epoch, if it can be kept: each epoch reads it in another order.
    auto lasting = study::changes_nothing(augment)
                       ? evaluation_list(pass, fit, 0)
                       : list(pass, study::example_key(fit), augment, true, examples_in(0));
    if (lasting->is_kept()) return lasting;
  }
  return list(pass, std::format("{} epoch {}", study::example_key(fit), epoch), augment, false,
              examples_in(epoch));
}

std::shared_ptr<FeatureList> Loaders::list(
    FrozenPass& pass, const std::string& name, const study::Augment& augment, bool reused,
    const std::function<std::vector<study::Example>()>& make_examples) {
  const study::FrozenPrefix& frozen_prefix = pass.frozen_prefix();
  const std::string key = std::format("{} {} {} {}", frozen_prefix.key, context_.job.data_digest,
                                      context_.device.precision(pass.has_int8_layers()), name);
  if (const auto known = lists_.find(key); known != lists_.end()) return known->second;
  std::erase_if(lists_,
                [](const auto& entry) { return !entry.second->is_kept() && entry.second.use_count() == 1; });

  std::vector<study::Example> examples = make_examples();
  const int64_t bytes = examples.size() * frozen_prefix.values * at::elementSize(context_.device.type);
  const bool keep = reused && bytes <= room_;
  if (keep) room_ -= bytes;
  const bool to_disk =
      context_.fit_group.extract_only || (study::worth_storing(frozen_prefix, context_.hardware) &&
                                          (others_read(frozen_prefix) || (reused && !keep)));
  return lists_[key] =
             std::make_shared<FeatureList>(pass, std::move(examples),
                                           FeatureList::Options{augment, keep, to_disk ? &folder_ : nullptr,
                                                                key, context_.hardware.workers, tick_});
}

bool Loaders::others_read(const study::FrozenPrefix& frozen_prefix) const {
  return context_.hardware.workers > 1 || std::ranges::any_of(frozen_prefix.fits, [&](int fit) {
           return std::ranges::count(fits_, fit) == 0;
         });
}

}  // namespace consilium::trainer
