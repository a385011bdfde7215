#pragma once

#include <string>
#include <vector>

#include "data/store/store.h"
#include "run/request.h"
#include "run/study_job.h"

namespace consilium::run {

/// One study, checked against its data and ready to train.
struct StudyRun {
  study::Study study;
  std::vector<data::Fold> folds;
  std::vector<std::string> notes;  ///< On the study, the selection of images and the splits.
  WeightFiles weights;
  StudyJob made;  ///< With its folders.
};

/// Reads the request's studies, and checks all else that can be checked without reading the data.
std::vector<study::Study> load_studies(const RunRequest& request);

/// Opens the request's data. A folder of images is ingested into `cache`, unless that is up to date.
data::Store open_data(const RunRequest& request, const fs::path& cache);

/// Where a run folder keeps the store that it made.
fs::path own_store(const RunRequest& request);

/// Makes splits, finds weights and lays out the fits. Writes nothing but downloaded weights, and in a dry run
/// not those.
std::vector<StudyRun> prepare(std::vector<study::Study> studies, const data::Store& store,
                              const RunRequest& request);

study::Work work_of(const std::vector<StudyRun>& runs, const RunRequest& request);

}  // namespace consilium::run
