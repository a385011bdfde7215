#pragma once

#include "study/fits/job.h"

namespace consilium::run {

/// Makes the finished fits that lack a file under models/ count as unfinished, and returns their number.
/// A dry run changes `job` for that, and no file. A damaged result or model is an InputError.
int forget_lost_fits(study::Job& job, bool dry_run);

}  // namespace consilium::run
