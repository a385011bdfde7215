#include "study/keys.h"

#include <set>

#include "ensemble/methods.h"
#include "network/pt2/exported.h"
#include "targets/losses.h"

namespace consilium::study {
namespace {

constexpr double most_epochs = 100'000, most_seed = 1e15;

Accepts one_of(std::vector<std::string> choices) { return {.choices = std::move(choices)}; }
Accepts a_loss() {
  Accepts losses = one_of(targets::loss_names());
  losses.choices.emplace_back("focal");
  return losses;
}
Accepts a_file(std::vector<std::string> or_else = {}) {
  return {.choices = std::move(or_else), .path = true};
}

void add(Keys& keys, const Keys& more) { keys.insert(keys.end(), more.begin(), more.end()); }

Keys training_keys(Phase& phase) {
  Recipe& recipe = phase.recipe;
  Augment& augment = recipe.augment;
  return {
      {"freeze", &phase.freeze},
      {"freeze_batch_norm", &recipe.freeze_batch_norm},
      {"epochs", &recipe.epochs, {1, most_epochs}},
      {"patience", &recipe.patience, {0, most_epochs}},
      {"batch", &recipe.batch, {1, 65'536}},
      {"optimizer", &recipe.optimizer, one_of({"adam", "adamw", "adamax", "sgd"})},
      {"lr", &recipe.lr},
      {"weight_decay", &recipe.weight_decay},
      {"momentum", &recipe.momentum, {0, 1}},
      {"schedule", &recipe.schedule, one_of({"constant", "cosine"})},
      {"lr_decay", &recipe.lr_decay, {0, 1}},
      {"warmup", &recipe.warmup, {0, most_epochs}},
      {"clip_norm", &recipe.clip_norm},
      {"layer_decay", &recipe.layer_decay, {0.01, 1}},
      {"decay_norms_and_biases", &recipe.decay_norms_and_biases},
      {"drop_path", &phase.drop_path, {0, 0.9}},
      {"loss", &phase.loss, a_loss()},
      {"focal_gamma", &phase.gamma, {0, 100}},
      {"asymmetric.positive_gamma", &phase.positive_gamma, {0, 100}},
      {"asymmetric.negative_gamma", &phase.negative_gamma, {0, 100}},
      {"asymmetric.margin", &phase.margin, {0, 0.9}},
      {"class_weights", &recipe.class_weights},
      {"oversample", &recipe.oversample},
      {"balance", &recipe.balance, one_of({"none", "source"})},
      {"replicas", &recipe.replicas, {0, 4096}},
      {"augment.rotate", &augment.rotate, {0, 180}},
      {"augment.shift", &augment.shift, {0, 1}},
      {"augment.zoom", &augment.zoom, {0, 0.9}},
      {"augment.shear", &augment.shear, {0, 60}},
      {"augment.crop", &augment.crop, {0, 0.9}},
      {"augment.brightness", &augment.brightness, {0, 1}},
      {"augment.contrast", &augment.contrast, {0, 1}},
      {"augment.gamma", &augment.gamma, {0, 4}},
      {"augment.noise", &augment.noise, {0, 1}},
      {"augment.erase", &augment.erase, {0, 0.9}},
      {"augment.hflip", &augment.hflip},
      {"augment.vflip", &augment.vflip},
      {"augment.fill", &augment.fill, one_of({"black", "nearest"})},
      {"augment.copies", &augment.copies, {0, 100}},
  };
}

Keys network_keys(Member& member) {
  Keys keys = {
      {"backbone", &member.backbone, {.is_path = network::is_exported}},
      {"from", &member.from},
      {"inputs", &member.inputs},
      {"weights", &member.weights, a_file({"imagenet", "none"})},
      {"standardise", &member.standardise},
      {"mean", &member.mean, {.least = -1e6, .most = 1e6, .most_items = 3}},
      {"deviation", &member.deviation, {.least = 1e-6, .most = 1e6, .most_items = 3}},
      {"fusion", &member.fusion, one_of({"concatenate", "sum"})},
      {"projection", &member.projection, {0, 65'536}},
      {"head.pool", &member.head.pool, one_of({"average", "max", "flatten"})},
      {"head.batch_norm", &member.head.batch_norm},
      {"head.hidden", &member.head.hidden, {1, 65'536}},
      {"head.activation", &member.head.activation, one_of({"relu", "gelu"})},
      {"head.dropout", &member.head.dropout, {0, 0.99}},
      {"phases", &member.phase_tables},
      {"snapshots", &member.snapshots, {0, 1000}},
      {"report_at", &member.report_at, {1, most_epochs}},
      {"test_augment", &member.test_augment, {0, 100}},
  };
  add(keys, training_keys(member.common));
  return keys;
}

/// A probe has a network's features, and nothing that trains by steps.
Keys probe_keys(Member& member) {
  static const std::set<std::string> shared = {"backbone",  "from",        "inputs",
                                               "weights",   "standardise", "mean",
                                               "deviation", "head.pool",   "class_weights"};
  Keys keys = network_keys(member);
  std::erase_if(keys, [](const StudyKey& key) { return !shared.contains(key.name); });
  return keys;
}

Keys classical_keys(Member& member) {
  return {
      {"features", &member.features, {.choices = {"pixels", "histogram"}, .least_items = 1, .most_items = 2}},
      {"mask_centre", &member.classical.mask_centre, {0, 0.99}},
  };
}

Keys forest_keys(ClassicalFit& fit) {
  return {
      {"trees", &fit.trees, {1, 100'000}},
      {"min_leaf", &fit.min_leaf, {1, 1e6}},
      {"min_split", &fit.min_split, {2, 1e6}},
      {"max_samples", &fit.max_samples, {0, 1e9}},
  };
}

}  // namespace

Keys study_keys(Study& study) {
  Resources& run = study.resources;
  return {
      {"seed", &study.seed, {0, most_seed}},
      {"final", &study.final},

      {"data.views", &study.selection.views},
      {"data.exclude", &study.selection.exclude},
      {"data.exclude_from", &study.selection.exclude_from, a_file()},

      {"split.by", &study.split.by, one_of({"auto", "folds", "given", "source"})},
      {"split.folds", &study.split.folds, {1, 1000}},
      {"split.test", &study.split.test, {0, 0.95}},
      {"split.validation", &study.split.validation, {0, 0.95}},
      {"split.from", &study.split_from, a_file()},

      {"report.resamples", &study.statistics.resamples, {0, 20'000}},
      {"report.against", &study.statistics.against},
      {"report.positive", &study.statistics.positive},
      {"report.specificity", &study.statistics.specificity, {0, 1}},
      {"report.by", &study.statistics.by},
      {"report.unit", &study.statistics.unit},
      {"report.shortcut_control", &study.shortcut_control},
      {"report.clinical_baseline", &study.clinical_baseline},
      {"report.grad_cam", &study.grad_cam, {0, 100}},

      {"run.device", &run.device, one_of({"auto", "cpu", "cuda"})},
      {"run.precision", &run.precision, one_of({"auto", "bf16", "fp32"})},
      {"run.threads", &run.threads, {0, 1024}},
      {"run.share", &run.share},
      {"run.cache_gb", &study.cache_gb, {0, 1e6}},
      {"run.members_per_gpu", &run.members_per_gpu, {0, 256}},
      {"run.cuda_graphs", &run.cuda_graphs},
      {"run.checkpoint_seconds", &run.checkpoint_seconds, {0, 1e7}},
      {"run.frozen_seconds", &run.frozen_seconds, {1, 1e7}},
  };
}

Keys member_keys(Member& member, const std::string& kind) {
  Keys keys = {
      {"kind", &member.kind, one_of({"network", "probe", "knn", "forest"})},
      {"skip", &member.skip},
      {"size", &member.size, {.least = 1, .most = 4096, .least_items = 1, .most_items = 2}},
      {"seeds", &member.seeds, {0, most_seed}},
      {"positive", &member.positive},
      {"preprocess.crop", &member.preprocess.crop, {0, 0.45}},
      {"preprocess.pad", &member.preprocess.pad},
      {"preprocess.equalise", &member.preprocess.equalise, one_of({"none", "clahe"})},
      {"preprocess.lungs", &member.preprocess.lungs},
  };
  if (kind.empty() || kind == "network") add(keys, network_keys(member));
  if (kind == "probe") add(keys, probe_keys(member));
  if (kind.empty() || kind == "probe") keys.push_back({"penalty", &member.probe.penalty, {0, 1e12}});
  if (kind != "network" && kind != "probe") add(keys, classical_keys(member));
  if (kind.empty() || kind == "knn")
    keys.push_back({"neighbours", &member.classical.neighbours, {1, 10'000}});
  if (kind.empty() || kind == "forest") add(keys, forest_keys(member.classical));
  return keys;
}

Keys phase_keys(Phase& phase) {
  Keys keys = training_keys(phase);
  keys.push_back({"share", &phase.share});
  return keys;
}

Keys ensemble_keys(ensemble::EnsembleSpec& spec) {
  std::vector<std::string> methods;
  for (const auto& method : ensemble::methods()) methods.push_back(method.name);
  return {{"members", &spec.members}, {"method", &spec.method, one_of(methods)}};
}

}  // namespace consilium::study
