#pragma once

#include <map>
#include <string>

#include "network/tensors/arrays.h"

/// write_arrays() puts a checksum into a file's metadata, and read_arrays() throws a Damaged if a file has
/// one that does not match. Files of other programs, and those of 0.1.0, have none.
namespace consilium::network {

inline constexpr const char* checksum_key = "consilium.checksum";

/// Of the tensors with their names, types and shapes, and of all other metadata.
std::string checksum_of(const Arrays& arrays);

/// A file's metadata, without the time that it takes to check its tensors.
std::map<std::string, std::string> read_metadata(const fs::path& path);

/// For trained weights in a file without a checksum: a matrix that ends in zeros for half its length, as
/// after a write that never reached the disk, is a Damaged. `only` names one tensor to look at.
void refuse_zeroed_weights(const Arrays& file, const fs::path& path, const std::string& only = "");

}  // namespace consilium::network
