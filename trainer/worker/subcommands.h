#pragma once

#include <vector>

#include "base/files.h"

/// Each returns the exit status.
namespace consilium::trainer {

/// The worker's Log: to standard error.
void print_note(std::string_view lines);

/// One rank's part in all that is left of a Work file.
int train(const fs::path& work_file);

/// Writes a pixel file of the first job's images as its fit number `fit` augments them in its first epoch.
int preview(const fs::path& work_file, int fit, const fs::path& output);

/// One rank's checks for `consilium doctor`, printed as cluster::Observation.
int doctor(const fs::path& folder, const std::string& device, const std::string& precision,
           const std::vector<std::string>& weights);

}  // namespace consilium::trainer
