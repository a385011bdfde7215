#pragma once

#include <span>
#include <string>

#include "data/store/store.h"
#include "study/study.h"

namespace consilium::run {

/// Of the lung masks of the folds' images, or empty if no member blacks out by them. An image without one is
/// then an InputError.
std::string lung_masks_digest(const study::Study& study, const data::Store& store,
                              std::span<const data::Fold> folds);

}  // namespace consilium::run
