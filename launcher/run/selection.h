#pragma once

#include <string>
#include <vector>

#include "data/index.h"
#include "launcher/study/study.h"

namespace consilium::launcher {

/// The rows that a study's [data] table leaves out, ascending. An image may be named by its id or the end of
/// it, with or without its extension; a name that fits none or several is an InputError. Images of unknown
/// view stay. Says in `notes` what it did.
std::vector<int> excluded_rows(const Selection& selection, const data::Index& index,
                               std::vector<std::string>& notes);

}  // namespace consilium::launcher
