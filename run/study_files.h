#pragma once

#include "run/manifest.h"
#include "run/prepare.h"

/// study.toml and splits.csv describe the results that lie beside them, whenever a run is stopped.
namespace consilium::run {

/// Before training. A finished run keeps its own two files until new results replace its results.
void begin_study_files(const StudyRun& run, const data::Store& store);

/// Before the results that `manifest` describes are written. Removes those of another study or other data.
void replace_study_files(const StudyRun& run, const data::Store& store, const Manifest& manifest);

}  // namespace consilium::run
