#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "data/splits/splits.h"
#include "ensemble/options.h"
#include "network/zoo/assemble.h"
#include "study/document.h"
#include "study/fits/job.h"

// docs/study-file.md explains every key, and keys.cpp binds each to a field of these structs.
namespace consilium::study {

struct Phase {
  /// `first_epoch`, `cycles` and the loss follow from other keys.
  Recipe recipe{.epochs = 10};
  std::string freeze = "none";
  std::string loss = "cross-entropy";
  float gamma = 2;
  float drop_path = 0;
  float positive_gamma = 0, negative_gamma = 4, margin = 0.05F;  ///< Of the asymmetric loss.
  double share = 0;  ///< Of the member's epochs, against the other phases' shares. 0: it has its own.

  /// What the phase hands out, in order of epochs.
  std::vector<Output> outputs;
};

/// Another member whose frozen features a member uses.
struct FeatureSource {
  int member = 0;  ///< An earlier one, in Study::members.
  std::string model;
};

/// One thing to train in every fold. Sweeps and seeds make several of these from one table.
struct Member {
  std::string name;
  std::string table;    ///< The NAME of [member.NAME].
  std::string repeats;  ///< The name without its seed, if there are several seeds.
  uint64_t seed = 0;

  bool skip = false;
  std::string kind = "network";
  std::vector<int> size{224, 224};
  std::vector<uint64_t> seeds;
  std::string positive;
  data::Preprocess preprocess;

  std::vector<std::string> backbone, from, inputs;
  Probe probe;
  std::string weights = "imagenet";
  bool standardise = false;
  std::vector<float> mean, deviation;
  std::string fusion = "concatenate";
  int projection = 0;
  network::HeadSpec head;
  int snapshots = 0;
  std::vector<int> report_at;
  int test_augment = 0;
  Phase common;  ///< What each phase starts from.
  std::vector<Table> phase_tables;

  std::vector<std::string> features{"pixels"};
  ClassicalFit classical;

  std::vector<FeatureSource> sources;  ///< For each of `from`.
  std::vector<Phase> phases;           ///< At least one.

  bool is_probe() const { return kind == "probe"; }
  bool is_network() const { return kind == "network" || is_probe(); }
  /// Whether it sees its inputs alone, and no image.
  bool is_clinical() const { return is_network() && backbone.empty() && from.empty(); }
  int height() const { return size.front(); }
  int width() const { return size.back(); }
};

/// Which images take part.
struct Selection {
  std::vector<std::string> views, exclude;
  std::string exclude_from;
};

struct Study {
  std::string name;
  std::string text;                ///< A study file with every default filled in, which gives this study.
  std::vector<std::string> notes;  ///< Where the study is not run to the letter, and why.

  uint64_t seed = 1;
  std::string final;
  Selection selection;
  data::SplitOptions split;
  std::string split_from;
  std::vector<Member> members;
  std::vector<ensemble::EnsembleSpec> ensembles;  ///< Their members are names of models.
  ensemble::Options statistics;
  bool shortcut_control = true, clinical_baseline = true;
  int grad_cam = 8;
  Resources resources;
  double cache_gb = 4;
};

/// Reads a study file or else the built-in study of that name, and applies `overrides` (KEY=VALUE).
/// Every mistake is an InputError that names the key and where it was set.
Study load_study(const std::string& file_or_name, const std::vector<std::string>& overrides);

}  // namespace consilium::study
