#pragma once

#include "study/study.h"
#include "targets/link.h"

namespace consilium::study {

/// A setting that has a meaning only for classes, or only for findings, is an InputError on data of the other
/// kind. It names the member and the key.
void check_suits(const Study& study, targets::Link link);

}  // namespace consilium::study
