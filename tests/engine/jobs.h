#pragma once

#include "network/zoo/assemble.h"
#include "study/fits/job.h"

namespace consilium::trainer {

/// A job whose classes have a half, a third and a sixth of the images, with no fits yet.
inline study::Job job_of(int images, int folds) {
  study::Job job{.run = "/dev/null", .scratch = "/dev/null", .folds = std::vector<study::FoldRows>(folds)};
  std::vector<int> labels;
  for (int image = 0; image < images; ++image) {
    labels.push_back((image % 6 > 2) + (image % 6 > 4));
    job.image_keys.push_back(1000 + image);
    for (int fold = 0; fold < folds; ++fold) {
      study::FoldRows& rows = job.folds[fold];
      (image / 6 % 5 == fold     ? rows.test
       : image / 30 % 10 == fold ? rows.validation
                                 : rows.train)
          .push_back(image);
    }
  }
  job.targets = targets::Targets::of_classes(3, labels);
  return job;
}

/// Adds a member's fit for each fold.
inline void add_member(study::Job& job, const std::vector<std::string>& backbones, const std::string& freeze,
                       const study::Recipe& recipe) {
  network::NetworkSpec spec{.classes = 3};
  study::NeuralFit neural{.network = static_cast<int>(job.networks.size()), .recipe = recipe};
  for (const std::string& backbone : backbones) {
    spec.trunks.push_back({backbone, {}, freeze});
    neural.weights.push_back({.identity = backbone});
  }
  job.networks.push_back(network::assemble(spec));
  const std::string member = "m" + std::to_string(neural.network);
  for (size_t fold = 0; fold < job.folds.size(); ++fold) {
    job.fits.push_back({.key = member + std::to_string(fold),
                        .member = member,
                        .fold = static_cast<int>(fold),
                        .seed = 1,
                        .height = 224,
                        .width = 224,
                        .outputs = {{member}},
                        .neural = neural});
  }
}

}  // namespace consilium::trainer
