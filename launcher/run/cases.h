#pragma once

#include <vector>

#include "data/store.h"
#include "ensemble/predictions.h"
#include "launcher/run/prepare.h"
#include "report/extras.h"

namespace consilium::launcher {

/// Grad-CAM for the report: test images of the first fold, under the network that was best on its validation
/// rows. Up to half are the network's surest mistakes; the rest are its surest right answers, class by class.
std::vector<report::Overlay> grad_cam_cases(const StudyRun& run, const ensemble::Predictions& predictions,
                                            const data::Store& store);

}  // namespace consilium::launcher
