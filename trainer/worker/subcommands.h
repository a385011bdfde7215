#pragma once

#include "base/files.h"

/// Each returns the exit status.
namespace consilium::trainer {

/// One rank's part in all that is left of a Work file.
int train(const fs::path& work_file);

/// Writes a pixel file of the first job's images as its fit number `fit` augments them in its first epoch.
int preview(const fs::path& work_file, int fit, const fs::path& output);

}  // namespace consilium::trainer
