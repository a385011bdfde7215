#include "run/study_job.h"

#include <algorithm>
#include <format>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/digest.h"
#include "network/pt2/exported.h"
#include "study/class_names.h"
#include "study/fits/json.h"
#include "study/fits/sampling.h"
#include "study/members.h"
#include "study/networks.h"
#include "study/references.h"

namespace consilium::run {
namespace {

using study::Fit;
using study::TrunkWeights;

targets::Targets targets_of(std::span<const data::Sample> samples, int width, std::span<const int> rows) {
  const bool has_findings = !samples.front().findings.empty();
  std::vector<float> packed;
  for (const int row : rows) {
    if (!has_findings) packed.push_back(static_cast<float>(samples[row].label));
    for (const data::Reading reading : samples[row].findings)
      packed.push_back(static_cast<float>(std::max(reading, data::Reading::uncertain)));
  }
  return {has_findings ? targets::Link::sigmoid : targets::Link::softmax, width, std::move(packed)};
}

/// Fills in the images and folds.
void add_images(StudyJob& made, std::span<const data::Sample> samples, int classes,
                std::span<const data::Fold> folds) {
  std::set<int> used;
  for (const data::Fold& fold : folds) {
    for (const auto* part : {&fold.train, &fold.validation, &fold.test})
      used.insert(part->begin(), part->end());
  }
  made.rows.assign(used.begin(), used.end());
  std::ranges::stable_sort(made.rows, {}, [&](int row) { return std::string_view(samples[row].digest); });

  std::vector<int> image_of(samples.size());
  std::string digests;
  for (const int row : made.rows) {
    image_of[row] = static_cast<int>(made.job.image_keys.size());
    made.job.image_keys.push_back(image_key(samples[row].digest));
    digests += samples[row].digest;
  }
  made.job.targets = targets_of(samples, classes, made.rows);
  made.job.data_digest = digest(digests);
  const auto images = [&](std::vector<int> rows) {
    for (int& row : rows) row = image_of[row];
    std::ranges::sort(rows);
    return rows;
  };
  for (const data::Fold& fold : folds) {
    made.job.folds.push_back({images(fold.train), images(fold.validation), images(fold.test)});
  }
}

void add_inputs(StudyJob& made, const study::Member& member, std::span<const data::Sample> samples,
                std::span<const std::string> kept_columns) {
  for (const std::string& name : member.inputs) {
    if (made.inputs.contains(name)) continue;
    try {
      const Cells cells = input_cells(name, samples, made.rows, kept_columns);
      const InputColumn& column = made.inputs[name] = input_column(name, cells);
      made.job.columns[name] = {column.width(), encode(column, cells)};
    } catch (const InputError& error) {
      throw InputError("member " + member.name + ": " + error.what());
    }
  }
}

/// Of all that a fit may know of its fold.
std::string fold_digest(const study::Job& job, const study::FoldRows& fold) {
  const targets::Link link = job.targets.link();
  std::vector<uint64_t> values = {static_cast<uint64_t>(link) << 32 | job.targets.width()};
  for (const auto* part : {&fold.train, &fold.validation, &fold.test}) {
    values.push_back(part->size());
    for (const int image : *part) {
      values.push_back(job.image_keys[image]);
      if (part == &fold.test) continue;
      const targets::Targets known = job.targets.select({&image, 1});
      values.push_back(link == targets::Link::softmax ? static_cast<uint32_t>(known.packed()[0])
                                                      : digest64(bytes_of(known.packed())));
    }
  }
  return digest(bytes_of(values));
}

/// The sources are numbered in the order of the images, so their names do not count.
void add_sources(StudyJob& made, std::span<const data::Sample> samples) {
  std::map<std::string_view, int> numbers;
  for (const int row : made.rows)
    made.job.sources.push_back(numbers.try_emplace(samples[row].source, numbers.size()).first->second);
}

/// Of the loss's weights for the training images. Empty without `balance`.
std::string balance_digest(const study::Job& job, const Fit& fit) {
  if (!fit.neural || fit.neural->recipe.balance == "none") return "";
  std::vector<float> weights = study::image_weights(job, fit);
  std::erase(weights, 0.F);
  return digest(bytes_of(weights));
}

class FitMaker {
 public:
  FitMaker(const study::Study& study, std::span<const std::string> classes, const WeightFiles& weights,
           const std::string& masks_digest, StudyJob& made)
      : study_(study),
        classes_(classes),
        weights_(weights),
        masks_digest_(masks_digest),
        made_(made),
        job_(made.job) {
    for (const study::FoldRows& fold : job_.folds) fold_digests_.push_back(fold_digest(job_, fold));
    for (auto& networks : study::networks_of(study.members, job_.targets.width(), job_.columns)) {
      first_network_.push_back(static_cast<int>(job_.networks.size()));
      for (network::Network& network : networks) {
        network_digests_.push_back(digest(nlohmann::json(network).dump()));
        job_.networks.push_back(std::move(network));
      }
    }
  }

  /// Members are added in their order.
  void add_member(int index) {
    const study::Member& member = study_.members[index];
    const int positive = member.positive.empty() ? -1
                                                 : study::find_class(member.positive, classes_,
                                                                     "member." + member.table + ".positive");
    first_fit_.push_back(static_cast<int>(job_.fits.size()));
    for (int phase = 0; phase < std::ssize(member.phases); ++phase) {
      for (int fold = 0; fold < std::ssize(job_.folds); ++fold) {
        Fit fit{.member = member.name,
                .fold = fold,
                .phase = phase,
                .seed = member.seed,
                .height = member.height(),
                .width = member.width(),
                .positive = positive,
                .outputs = member.phases[phase].outputs,
                .test_augment = member.test_augment,
                .preprocess = member.preprocess};
        if (member.is_network()) {
          add_network(fit, index);
        } else {
          fit.classical = member.classical;
        }
        fit.key = key_of(fit);
        job_.fits.push_back(std::move(fit));
      }
      add_models(index, phase);
    }
  }

 private:
  int fit_index(int member, int phase, int fold) const {
    return first_fit_[member] + phase * static_cast<int>(job_.folds.size()) + fold;
  }

  void add_network(Fit& fit, int index) const {
    const study::Member& member = study_.members[index];
    fit.neural = {.network = first_network_[index] + fit.phase, .recipe = member.phases[fit.phase].recipe};
    for (const std::string& backbone : member.backbone) {
      const WeightsName name = weights_name(member, backbone);
      const bool random = member.weights == "none" && !network::is_exported(backbone);
      fit.neural->weights.push_back(
          random ? TrunkWeights{.identity = std::format("{} {}", member.seed, name.first)}
                 : weights_.at(name));
    }
    for (const study::FeatureSource& source : member.sources) {
      const int needed =
          fit_index(source.member, study::phase_of(study_.members[source.member], source.model), fit.fold);
      const Fit& maker = job_.fits[needed];
      fit.neural->weights.push_back({.file = study::model_path(maker, {source.model}),
                                     .is_model = true,
                                     .identity = maker.key + " " + source.model});
      if (std::ranges::count(fit.needs, needed) == 0) fit.needs.push_back(needed);
    }
    for (const std::string& name : member.inputs)
      fit.neural->weights.push_back({.identity = column_digest(job_.columns.at(name), fit.fold)});
    if (member.is_probe()) fit.neural->probe = member.probe;
    if (fit.phase > 0) continue_phase(fit, index);
  }

  std::string column_digest(const study::Column& column, int fold) const {
    std::string digests = fold_digests_[fold];
    const study::FoldRows& rows = job_.folds[fold];
    for (const auto* part : {&rows.train, &rows.validation, &rows.test})
      digests += digest(bytes_of(column.select(*part).values));
    return digest(digests);
  }

  void continue_phase(Fit& fit, int index) const {
    fit.needs.push_back(fit_index(index, fit.phase - 1, fit.fold));
    const Fit& previous = job_.fits[fit.needs.back()];
    fit.neural->start = study::model_path(previous, previous.outputs.back());
    const auto& trunks = job_.networks[fit.neural->network].trunks;
    const auto& trunks_before = job_.networks[previous.neural->network].trunks;
    for (size_t t = 0; t < trunks.size(); ++t) {
      const bool freezes_trained_layers = trunks[t].frozen > trunks_before[t].frozen;
      fit.neural->weights[t] = freezes_trained_layers
                                   ? TrunkWeights{.identity = std::format("{} {}", previous.key, t)}
                                   : previous.neural->weights[t];
    }
  }

  /// Positions in the job and paths on this machine give way to what they stand for.
  std::string key_of(Fit fit) const {
    std::string inputs = std::format("{} {}", study::numerics_version, fold_digests_[fit.fold]);
    inputs += balance_digest(job_, fit) + (fit.preprocess.lungs ? masks_digest_ : "");
    for (const int needed : std::exchange(fit.needs, {})) inputs += " " + job_.fits[needed].key;
    if (fit.neural) {
      inputs += " " + network_digests_[std::exchange(fit.neural->network, 0)];
      for (TrunkWeights& weights : fit.neural->weights) weights.file.clear();
    }
    return digest(inputs + nlohmann::json(fit).dump());
  }

  void add_models(int index, int phase) {
    const study::Member& member = study_.members[index];
    const int positive = job_.fits.back().positive;
    const auto role = member.name == statistics::control_name ? statistics::Role::control
                      : positive >= 0                         ? statistics::Role::auxiliary
                      : member.is_clinical()                  ? statistics::Role::clinical
                                                              : statistics::Role::member;
    for (const study::Output& output : member.phases[phase].outputs) {
      if (!output.predicts) continue;
      PlannedModel model{.saved = {.name = output.model,
                                   .member = member.name,
                                   .role = role,
                                   .positive = positive,
                                   .height = member.height(),
                                   .width = member.width(),
                                   .test_augment = member.test_augment,
                                   .augment = member.phases[phase].recipe.augment,
                                   .seed = member.seed,
                                   .preprocess = member.preprocess},
                         .repeats = study::repeats_of(member, output.model)};
      for (const std::string& name : member.inputs) model.saved.inputs.push_back(made_.inputs.at(name));
      for (int fold = 0; fold < std::ssize(job_.folds); ++fold) {
        model.fits.push_back(fit_index(index, phase, fold));
        model.saved.files.push_back(study::model_path(job_.fits[model.fits.back()], output));
      }
      made_.models.push_back(std::move(model));
    }
  }

  const study::Study& study_;
  std::span<const std::string> classes_;
  const WeightFiles& weights_;
  const std::string& masks_digest_;
  StudyJob& made_;
  study::Job& job_;
  std::vector<std::string> fold_digests_, network_digests_;
  std::vector<int> first_network_, first_fit_;  ///< For each member.
};

}  // namespace

StudyJob make_job(const study::Study& study, std::span<const data::Sample> samples,
                  std::span<const std::string> classes, std::span<const data::Fold> folds,
                  const WeightFiles& weights, const std::string& masks_digest,
                  std::span<const std::string> kept_columns) {
  StudyJob made{.job = {.name = study.name}};
  add_images(made, samples, static_cast<int>(classes.size()), folds);
  add_sources(made, samples);
  for (const study::Member& member : study.members) add_inputs(made, member, samples, kept_columns);
  if (!masks_digest.empty()) made.job.data_digest = digest(made.job.data_digest + masks_digest);
  FitMaker maker(study, classes, weights, masks_digest, made);
  for (int member = 0; member < std::ssize(study.members); ++member) maker.add_member(member);
  return made;
}

study::Member shortcut_control(uint64_t seed, targets::Link link) {
  const std::string name(statistics::control_name);
  study::ClassicalFit forest{.kind = "forest", .mask_centre = 0.75F, .trees = 100, .min_leaf = 2};
  if (link == targets::Link::sigmoid) {
    // No leaf is ever pure in all findings, so without these bounds the trees would grow with the data.
    forest.min_leaf = 10;
    forest.max_samples = 5000;
  }
  return {.name = name,
          .table = name,
          .seed = seed,
          .kind = "forest",
          .size = {64, 64},
          .classical = forest,
          .phases = {{.outputs = {{name}}}}};
}

std::optional<study::Member> clinical_baseline(const study::Study& study,
                                               std::span<const data::Sample> samples,
                                               std::span<const std::string> kept_columns) {
  const std::string name(statistics::clinical_name);
  const auto takes_its_place = [&](const study::Member& member) {
    return member.is_clinical() || member.table == name;
  };
  if (std::ranges::any_of(study.members, takes_its_place) ||
      std::ranges::count(study.ensembles, name, &ensemble::EnsembleSpec::name) > 0)
    return {};
  study::List inputs;
  for (const std::string usual : {"age", "sex"})
    if (can_be_input(usual, samples, kept_columns)) inputs.push_back({usual});
  if (inputs.empty()) return {};
  std::vector<std::string> no_notes;
  return study::expand_member(name, study::member_table(name, {}, {{"inputs", {inputs}}}), study.seed,
                              no_notes)
      .at(0);
}

}  // namespace consilium::run
