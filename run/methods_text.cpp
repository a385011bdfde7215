#include "run/methods_text.h"

#include <algorithm>
#include <format>
#include <map>

#include "network/pt2/exported.h"
#include "network/zoo/repository.h"
#include "statistics/predictions.h"

namespace consilium::run {
namespace {

using Parts = std::vector<std::string>;

/// "a, b and c", without the empty ones.
std::string listed(Parts parts) {
  std::erase(parts, "");
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i)
    text += (i == 0 ? "" : i + 1 == parts.size() ? " and " : ", ") + parts[i];
  return text;
}

/// Empty for a setting that is off.
template <class Number>
std::string if_set(std::format_string<Number&> form, Number value) {
  return value == Number{} ? "" : std::format(form, value);
}

std::string augment_text(const study::Augment& augment) {
  const std::string changes = listed(
      {if_set("rotation up to {}°", augment.rotate), if_set("shifts up to {}", augment.shift),
       if_set("zoom up to {}", augment.zoom), if_set("shear up to {}°", augment.shear),
       if_set("crops up to {}", augment.crop), if_set("brightness changes up to {}", augment.brightness),
       if_set("contrast changes up to {}", augment.contrast), if_set("gamma changes up to {}", augment.gamma),
       if_set("noise with a deviation up to {}", augment.noise),
       if_set("erasing up to {} of the area", augment.erase), if_set("horizontal flips", augment.hflip),
       if_set("vertical flips", augment.vflip)});
  if (changes.empty()) return "";
  return std::format(
      "augmentation {} ({})",
      augment.copies > 0 ? std::format("in {} fixed copies", augment.copies) : "drawn afresh each epoch",
      changes);
}

std::string frozen_text(const std::string& freeze) {
  if (freeze.empty() || freeze == "none") return "";
  return freeze == "backbone" ? "the backbone frozen" : "the layers up to " + freeze + " frozen";
}

std::string loss_text(const study::Recipe& recipe, bool findings) {
  const std::string name =
      recipe.loss == "asymmetric"
          ? std::format("asymmetric loss (gamma {} for present and {} for absent findings, margin {})",
                        recipe.focal_gamma, recipe.negative_gamma, recipe.margin)
      : recipe.focal_gamma > 0 ? std::format("focal loss (gamma {})", recipe.focal_gamma)
                               : if_set("binary ", findings) + recipe.loss;
  if (!findings) return if_set("class-weighted ", recipe.class_weights) + name;
  return name +
         if_set(" (each finding's positives weighted by the square root of its negatives over its positives)",
                recipe.class_weights);
}

std::string phase_text(const study::Phase& phase, bool findings) {
  static const std::map<std::string, std::string> optimizers = {
      {"adam", "Adam"}, {"adamw", "AdamW"}, {"adamax", "Adamax"}, {"sgd", "SGD"}};
  const study::Recipe& recipe = phase.recipe;
  return std::format(
      "for {}{} epochs with {}", recipe.patience > 0 ? "at most " : "", recipe.epochs,
      listed(
          {frozen_text(phase.freeze), if_set("frozen batch norm", recipe.freeze_batch_norm),
           std::format("{} at a {}learning rate of {}", optimizers.at(recipe.optimizer),
                       recipe.schedule == "cosine" ? "cosine-annealed " : "", recipe.lr),
           if_set("a decay of {} an epoch", recipe.lr_decay == 1 ? 0.F : recipe.lr_decay),
           if_set("a warm-up of {} epochs", recipe.warmup),
           if_set("a layer-wise decay of the rate of {}", recipe.layer_decay == 1 ? 0.F : recipe.layer_decay),
           if_set("gradients clipped to a norm of {}", recipe.clip_norm),
           if_set("stochastic depth up to {}", phase.drop_path),
           if_set("weight decay {}", recipe.weight_decay) +
               if_set(" (not on norms and biases)",
                      recipe.weight_decay > 0 && !recipe.decay_norms_and_biases),
           std::format("batches of {}", recipe.batch), loss_text(recipe, findings),
           if_set("classes weighted equally within each source", recipe.balance == "source"),
           if_set("oversampling", recipe.oversample), augment_text(recipe.augment),
           if_set("early stopping after {} epochs without a lower validation loss", recipe.patience)}));
}

std::string start_text(const study::Member& member) {
  if (member.weights == "none") return "random weights";
  if (network::names_repository(member.weights)) return "the weights of " + member.weights;
  if (member.weights != "imagenet") return fs::path(member.weights).filename();
  Parts kinds;
  for (const std::string& name : member.backbone) {
    if (network::is_exported(name)) continue;
    const auto row = std::ranges::find(network::backbones(), name, &network::Backbone::name);
    const std::string_view kind = row == network::backbones().end() ? "ImageNet" : row->pretraining;
    if (std::ranges::count(kinds, kind) == 0) kinds.emplace_back(kind);
  }
  return listed(kinds) + " weights";
}

bool starts_from_rad_dino(const study::Member& member) {
  return member.weights == "hf:microsoft/rad-dino" ||
         (member.weights != "none" && std::ranges::count(member.backbone, "rad_dino") > 0);
}

std::string preprocess_text(const data::Preprocess& preprocess) {
  const std::string steps = listed({if_set("all but the lungs blacked out", preprocess.lungs),
                                    if_set("{} cut off each side", preprocess.crop),
                                    if_set("equalised by CLAHE", preprocess.equalise == "clahe"),
                                    if_set("padded to keep their shape", preprocess.pad)});
  return steps.empty() ? "" : ", " + steps;
}

std::string network_text(const study::Member& member, bool findings) {
  const std::string start = start_text(member);
  Parts named, files;
  for (const std::string& backbone : member.backbone)
    (network::is_exported(backbone) ? files : named).push_back(fs::path(backbone).filename());
  std::string text = listed(
      {named.empty() ? "" : listed(named) + " from " + start,
       files.empty() ? "" : listed(files) + " from the weights that were exported",
       member.from.empty() ? "" : "a head on the frozen features of " + listed(member.from),
       member.inputs.empty() ? ""
                             : listed(member.inputs) +
                                   ", standardised on the training rows with the mean for a missing value"});
  if (member.is_probe()) {
    return std::format("a {}logistic regression with an L2 penalty {}, solved to convergence, on {}{}",
                       if_set("class-weighted ", member.common.recipe.class_weights),
                       member.probe.penalty > 0 ? std::format("of {}", member.probe.penalty)
                                                : "chosen on each fold's validation rows",
                       if_set("the standardised, frozen and pooled features of ", !member.backbone.empty()),
                       text);
  }
  for (const study::Phase& phase : member.phases) {
    text += (&phase == &member.phases.front() ? ", trained " : ", then ") + phase_text(phase, findings);
  }
  return text + if_set("; a snapshot was kept after each of {} cycles", member.snapshots) +
         if_set("; predictions average the image and {} augmented views", member.test_augment);
}

std::string classical_text(const study::Member& member) {
  const study::ClassicalFit& fit = member.classical;
  const std::string features =
      listed(member.features) + if_set(" with the central {} of each side blacked out", fit.mask_centre);
  if (member.kind == "knn") return std::format("{} nearest neighbours on {}", fit.neighbours, features);
  return std::format("a random forest of {} trees{} on {}", fit.trees,
                     if_set(", each from at most {} images,", fit.max_samples), features);
}

std::string member_text(const study::Member& member, bool findings) {
  const std::string model = member.is_network() ? network_text(member, findings) : classical_text(member);
  return std::format("({}{}): {}.",
                     member.is_clinical() ? "no image"
                                          : std::format("{} × {} pixels{}", member.height(), member.width(),
                                                        preprocess_text(member.preprocess)),
                     member.positive.empty() ? "" : ", " + member.positive + " against the rest", model);
}

std::string splits_text(std::span<const data::Sample> samples) {
  const auto unknown = std::ranges::count(samples, std::string(), &data::Sample::patient);
  if (unknown == std::ssize(samples))
    return "Splits kept each set of duplicates on one side. No patient ids were given, so a patient may be "
           "on both.";
  return "Splits kept each patient, and each set of duplicates, on one side." +
         if_set(" Images without a patient id ({}) were each taken for a patient.", unknown);
}

std::string findings_text(const study::Study& study, std::span<const data::Sample> samples) {
  int64_t uncertain = 0, not_stated = 0;
  for (const data::Sample& sample : samples) {
    uncertain += std::ranges::count(sample.findings, data::Reading::uncertain);
    not_stated += std::ranges::count(sample.findings, data::Reading::not_stated);
  }
  const std::string masked = listed({if_set("{} uncertain labels", uncertain),
                                     if_set("{} labels that a source does not state", not_stated)});
  const bool has_network = std::ranges::any_of(study.members, &study::Member::is_network);
  return "Each finding has a probability of its own." +
         if_set(
             " A network has a sigmoid output for each, which starts at the finding's weighted odds "
             "in the training images.",
             has_network) +
         (masked.empty() ? "" : " Neither training nor the metrics count the data's " + masked + ".");
}

}  // namespace

std::vector<std::string> methods_text(const study::Study& study, std::span<const data::Sample> samples) {
  const bool findings = !samples.empty() && !samples.front().findings.empty();
  // Members that differ only in what the sentence leaves out, such as their seeds, share one.
  std::vector<std::pair<std::string, Parts>> groups;
  for (const study::Member& member : study.members) {
    const std::string text = member_text(member, findings);
    const auto group = std::ranges::find(groups, text, &decltype(groups)::value_type::first);
    (group == groups.end() ? groups.emplace_back(text, Parts{}) : *group).second.push_back(member.name);
  }
  std::vector<std::string> sentences = {splits_text(samples)};
  if (findings) sentences.push_back(findings_text(study, samples));
  for (const auto& [text, names] : groups) {
    sentences.push_back(std::format("Model{} {} {}", names.size() > 1 ? "s" : "", listed(names), text));
  }
  if (std::ranges::any_of(study.members, starts_from_rad_dino))
    sentences.emplace_back(
        "RAD-DINO was pretrained on all of NIH ChestX-ray14 and on other public sets, so test images from "
        "those sets are not new to it.");
  return sentences;
}

}  // namespace consilium::run
