#pragma once

#include <format>
#include <string>
#include <vector>

#include "base/digest.h"
#include "base/temporary_folder.h"
#include "study/study.h"
#include "tests/base/refusal.h"

namespace consilium::study {

using Names = std::vector<std::string>;

inline const Names three_classes = {"COVID", "Normal", "Viral Pneumonia"};

/// Their classes take turns, and their ids run from "COVID/x 0.png" to "Viral Pneumonia/x 3.png".
inline std::vector<data::Sample> twelve_samples() {
  std::vector<data::Sample> samples(12);
  for (int i = 0; i < 12; ++i) {
    samples[i] = {.id = std::format("{}/x {}.png", three_classes[i % 3], i / 3),
                  .label = i % 3,
                  .digest = digest(std::to_string(i))};
  }
  return samples;
}

/// The study that a file with this text gives.
inline Study study_from(const std::string& text, const Names& overrides = {}) {
  const TemporaryFolder folder;
  write_file(folder / "mine.toml", text);
  return load_study(folder / "mine.toml", overrides);
}

}  // namespace consilium::study
