#pragma once

#include "study/document.h"

namespace consilium::study {

/// Gives a member without a `size` the one that its first .pt2 file was exported for, if that is fixed.
/// `weights` in a member that has only such files is an InputError.
void settle_exported_members(Table& document);

}  // namespace consilium::study
