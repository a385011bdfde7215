#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/splits/splits.h"
#include "run/manifest.h"
#include "run/weight_files.h"
#include "study/fits/job.h"
#include "study/study.h"

namespace consilium::run {

/// A model that makes predictions, and where they come from.
struct PlannedModel {
  SavedModel saved;
  std::string repeats;    ///< As in ensemble::Model.
  std::vector<int> fits;  ///< For each fold, in Job::fits.
};

/// A study as the workers get it, and what is needed to read their results.
struct StudyJob {
  study::Job job;  ///< Without its folders.
  /// For each of the job's images, its sample. They stand in the order of their digests, so that no result
  /// depends on what files, folders or classes are called.
  std::vector<int> rows;
  std::vector<PlannedModel> models;
  std::map<std::string, InputColumn> inputs;  ///< How the job's columns were made.
};

/// Depends on nothing but its arguments. A fit's key covers its settings, its network, its first weights, the
/// pixels of its fold, and the labels of its training and validation rows; nothing else changes it, but
/// for the inputs, masks and sources where the fit reads them.
StudyJob make_job(const study::Study& study, std::span<const data::Sample> samples,
                  std::span<const std::string> classes, std::span<const data::Fold> folds,
                  const WeightFiles& weights, const std::string& masks_digest = {},
                  std::span<const std::string> kept_columns = {});

/// A cheap model of images whose centre, which holds the lungs, is blacked out.
study::Member shortcut_control(uint64_t seed, targets::Link link = targets::Link::softmax);

/// A probe on age and sex, or on the one of them that was kept. None if neither can serve, or if the study
/// has a clinical baseline of its own.
std::optional<study::Member> clinical_baseline(const study::Study& study,
                                               std::span<const data::Sample> samples,
                                               std::span<const std::string> kept_columns);

}  // namespace consilium::run
