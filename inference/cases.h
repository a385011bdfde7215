#pragma once

#include <vector>

#include "data/store/store.h"
#include "report/extras.h"
#include "run/prepare.h"
#include "statistics/predictions.h"

namespace consilium::inference {

/// Grad-CAM for the report: test images of the first fold, under the network that was best on its validation
/// rows. Up to half are the network's surest mistakes; the rest are its surest right answers, class by class.
/// Of findings it shows the one that `report.positive` names, or else those that the network is surest of.
std::vector<report::Overlay> grad_cam_cases(const run::StudyRun& run,
                                            const statistics::Predictions& predictions,
                                            const data::Store& store);

}  // namespace consilium::inference
