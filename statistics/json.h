#pragma once

#include <nlohmann/json.hpp>

#include "statistics/calibration.h"
#include "statistics/predictions.h"

namespace consilium::statistics {

inline void to_json(nlohmann::json& out, Role role) { out = role_name(role); }
inline void from_json(const nlohmann::json& in, Role& role) { role = role_named(in.get<std::string>()); }

inline void to_json(nlohmann::json& out, const FindingCalibration& calibration) {
  out = {{"temperature", calibration.temperature}, {"shift", calibration.shift}};
  if (calibration.threshold) out["threshold"] = *calibration.threshold;
}

inline void from_json(const nlohmann::json& in, FindingCalibration& calibration) {
  calibration = {in.at("temperature").get<double>(), in.at("shift").get<double>()};
  if (in.contains("threshold")) calibration.threshold = in["threshold"].get<double>();
}

inline void to_json(nlohmann::json& out, const Calibration& calibration) {
  out = {{"temperature", calibration.temperature}};
  if (!calibration.findings.empty()) out["findings"] = calibration.findings;
  if (calibration.threshold) out["threshold"] = *calibration.threshold;
}

inline void from_json(const nlohmann::json& in, Calibration& calibration) {
  calibration.temperature = in.at("temperature");
  if (in.contains("findings")) in["findings"].get_to(calibration.findings);
  if (in.contains("threshold")) calibration.threshold = in["threshold"].get<double>();
}

}  // namespace consilium::statistics
