#include "trainer/training/supplies.h"

#include <algorithm>
#include <format>

#include "trainer/model/view_lists.h"

namespace consilium::trainer {

void Supply::fill(std::span<const View> views, std::span<const at::Tensor> inputs, const Lane& lane) const {
  if (views.empty()) return;
  for (const Part& part : parts_) {
    const auto outputs = inputs.first(part.pass ? part.pass->front().graph.outputs.size() : 1);
    inputs = inputs.subspan(outputs.size());
    if (part.list) {
      part.list->gather(views, outputs, lane);
    } else if (part.pass) {
      const Chunk chunk = part.pass->compute(views, augment_);
      std::vector<std::pair<const Chunk*, int>> rows(views.size());
      for (size_t row = 0; row < rows.size(); ++row) rows[row] = {&chunk, row};
      gather_rows(rows, outputs, lane);
    } else {
      part.pixels->fill(views, augment_, outputs[0]);
    }
  }
}

void Supply::extract() const {
  for (const Part& part : parts_) {
    if (part.list) part.list->extract();
  }
}

Supplies::Supplies(const Context& context, std::vector<int> fits, Tick tick)
    : context_(context),
      fits_(std::move(fits)),
      tick_(std::move(tick)),
      folder_(context.features, context.resources.cache_bytes, context.hardware.workers),
      room_(kept_feature_bytes(context.resources, context.hardware)) {}

Supply Supplies::training(int fit, int epoch) {
  return supply(fit, [&](FrozenPass& pass) { return training_list(pass, context_.job.fits[fit], epoch); });
}

Supply Supplies::evaluation(int fit, uint64_t change) {
  return supply(fit, [&](FrozenPass& pass) { return evaluation_list(pass, context_.job.fits[fit], change); });
}

Supply Supplies::supply(int index, const ListMaker& list_of) {
  const Fit& fit = context_.job.fits[index];
  const PixelSource& pixels = pixels_
                                  .try_emplace({fit.height, fit.width}, context_.job, fit.height, fit.width,
                                               context_.device, context_.hardware.memory_bytes / 8)
                                  .first->second;
  std::vector<Supply::Part> parts;
  for (const int place : context_.fronts.of_fit[index]) {
    Supply::Part part{&pixels};
    if (const Front& front = context_.fronts.all[place]; front.has_layers()) {
      part.pass = &passes_.try_emplace(place, context_, front, fit, parts.size(), pixels).first->second;
      if (context_.resources.share) part.list = list_of(*part.pass);
    }
    parts.push_back(part);
  }
  return {parts, fit.neural->recipe.augment};
}

std::shared_ptr<FeatureList> Supplies::evaluation_list(FrozenPass& pass, const Fit& fit, uint64_t change) {
  const std::string name = change == 0 ? "plain" : std::format("{} test {}", view_key(fit), change);
  return list(pass, name, fit.neural->recipe.augment, true,
              [&] { return evaluation_views(context_.job, pass.front(), change); });
}

std::shared_ptr<FeatureList> Supplies::training_list(FrozenPass& pass, const Fit& fit, int epoch) {
  const Augment& augment = fit.neural->recipe.augment;
  const auto views_in = [&](int which) {
    return [&, which] { return training_views(context_.job, pass.front(), fit, which); };
  };
  if (repeats_views(augment)) {
    // One list serves every epoch, if it can be kept: each epoch reads it in another order.
    auto lasting = changes_nothing(augment) ? evaluation_list(pass, fit, 0)
                                            : list(pass, view_key(fit), augment, true, views_in(0));
    if (lasting->is_kept()) return lasting;
  }
  return list(pass, std::format("{} epoch {}", view_key(fit), epoch), augment, false, views_in(epoch));
}

std::shared_ptr<FeatureList> Supplies::list(FrozenPass& pass, const std::string& name, const Augment& augment,
                                            bool reused,
                                            const std::function<std::vector<View>()>& make_views) {
  const Front& front = pass.front();
  const std::string key =
      std::format("{} {} {} {}", front.key, context_.job.data_digest, context_.device.precision(), name);
  if (const auto known = lists_.find(key); known != lists_.end()) return known->second;
  std::erase_if(lists_,
                [](const auto& entry) { return !entry.second->is_kept() && entry.second.use_count() == 1; });

  std::vector<View> views = make_views();
  const int64_t bytes = views.size() * front.values * at::elementSize(context_.device.type);
  const bool keep = reused && bytes <= room_;
  if (keep) room_ -= bytes;
  const bool to_disk = context_.cohort.extract_only ||
                       (worth_storing(front, context_.hardware) && (others_read(front) || (reused && !keep)));
  return lists_[key] =
             std::make_shared<FeatureList>(pass, std::move(views),
                                           FeatureList::Options{augment, keep, to_disk ? &folder_ : nullptr,
                                                                key, context_.hardware.workers, tick_});
}

bool Supplies::others_read(const Front& front) const {
  return context_.hardware.workers > 1 ||
         std::ranges::any_of(front.fits, [&](int fit) { return std::ranges::count(fits_, fit) == 0; });
}

}  // namespace consilium::trainer
