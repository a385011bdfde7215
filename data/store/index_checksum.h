#pragma once

#include "base/files.h"

/// index.h5 starts with a user block, which HDF5 passes over, that holds a checksum of the rest of the file.
namespace consilium::data {

/// Copies an HDF5 file to `path` behind such a block.
void write_with_checksum(const fs::path& hdf5, const fs::path& path);

/// True also for a file of 0.1.0, which has no block.
bool matches_checksum(const fs::path& path);

}  // namespace consilium::data
