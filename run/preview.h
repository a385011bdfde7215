#pragma once

#include <string>

#include "data/store/store.h"
#include "study/study.h"

namespace consilium::run {

/// `limit` rows at even steps through the store, or all of them for 0.
std::vector<int> spread_rows(const data::Store& store, size_t limit);

/// Writes `folder/<id>.png` for each of `rows`, as stored. The images' own folder is an InputError.
void preview_stored(const data::Store& store, const std::vector<int>& rows, const fs::path& folder);

/// The same as `member` gets them in its first epoch: resized, and augmented by the worker's own code.
/// With an empty name it is the study's first network or else its first member.
void preview_augmented(const data::Store& store, const std::vector<int>& rows, study::Study study,
                       const std::string& member, const fs::path& folder);

}  // namespace consilium::run
