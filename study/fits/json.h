#pragma once

#include <nlohmann/json_fwd.hpp>

#include "network/json.h"
#include "study/fits/job.h"

namespace consilium::data {
void to_json(nlohmann::json& json, const Preprocess& value);
void from_json(const nlohmann::json& json, Preprocess& value);
}  // namespace consilium::data

namespace consilium::study {

// As in network/json.h.
void to_json(nlohmann::json& json, const Augment& augment);
void from_json(const nlohmann::json& json, Augment& augment);
void to_json(nlohmann::json& json, const Recipe& recipe);
void from_json(const nlohmann::json& json, Recipe& recipe);
void to_json(nlohmann::json& json, const ClassicalFit& fit);
void from_json(const nlohmann::json& json, ClassicalFit& fit);
void to_json(nlohmann::json& json, const Column& column);
void from_json(const nlohmann::json& json, Column& column);
void to_json(nlohmann::json& json, const Fit& fit);
void from_json(const nlohmann::json& json, Fit& fit);

}  // namespace consilium::study
