#pragma once

#include <string>
#include <vector>

#include "data/store/index.h"
#include "study/study.h"

namespace consilium::run {

/// The rows that a study's [data] table leaves out, ascending. An image may be named by its id or the end of
/// it, with or without its extension; a name that fits none or several is an InputError. Images of unknown
/// view stay. Says in `notes` what it did.
std::vector<int> excluded_rows(const study::Selection& selection, const data::Index& index,
                               std::vector<std::string>& notes);

}  // namespace consilium::run
