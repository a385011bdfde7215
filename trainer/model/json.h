#pragma once

#include <nlohmann/json_fwd.hpp>

#include "trainer/model/job.h"

// `nlohmann::json text = network;` and `text.get<Network>()`. Equal values give equal text.
namespace consilium::trainer {

void to_json(nlohmann::json& json, const Graph& graph);
void from_json(const nlohmann::json& json, Graph& graph);
void to_json(nlohmann::json& json, const Network& network);
void from_json(const nlohmann::json& json, Network& network);
void to_json(nlohmann::json& json, const Augment& augment);
void from_json(const nlohmann::json& json, Augment& augment);
void to_json(nlohmann::json& json, const Recipe& recipe);
void from_json(const nlohmann::json& json, Recipe& recipe);
void to_json(nlohmann::json& json, const ClassicalFit& fit);
void from_json(const nlohmann::json& json, ClassicalFit& fit);
void to_json(nlohmann::json& json, const Fit& fit);
void from_json(const nlohmann::json& json, Fit& fit);

}  // namespace consilium::trainer
