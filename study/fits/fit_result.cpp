#include "study/fits/fit_result.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/digest.h"
#include "base/record.h"
#include "base/shared_files.h"
#include "network/tensors/arrays.h"

// A result is a safetensors file, so that its numbers come back to the bit, also those that JSON lacks.
namespace consilium::study {
namespace {

constexpr RecordFormat result_format{"consilium.result", 1};
constexpr size_t history_columns = 4;

network::Array view_of(const std::vector<float>& values) {
  return {network::Element::Float32, {std::ssize(values)}, bytes_of(values)};
}

}  // namespace

network::Arrays result_arrays(const FitResult& result) {
  network::Arrays file;
  std::vector<std::string> models;
  for (const ModelScores& scores : result.scores) {
    models.push_back(scores.model);
    file.tensors[scores.model + "/validation"] = view_of(scores.validation);
    file.tensors[scores.model + "/test"] = view_of(scores.test);
  }
  const auto kept = std::make_shared<std::vector<double>>();
  std::vector<double>& history = *kept;
  for (const auto& [epoch, loss, validation_loss, validation_score] : result.history)
    history.insert(history.end(), {static_cast<double>(epoch), loss, validation_loss, validation_score});
  file.tensors["history"] = {
      network::Element::Float64, {std::ssize(result.history), history_columns}, bytes_of(history), kept};
  file.metadata[result_format.kind] = record_text(result_format, {{"models", models},
                                                                  {"replicas", result.replicas},
                                                                  {"threads", result.threads},
                                                                  {"precision", result.precision},
                                                                  {"device", result.device}});
  return file;
}

FitResult result_from(network::Arrays file, const fs::path& path) {
  FitResult result;
  std::vector<std::string> models;
  read_record(result_format, file.metadata[result_format.kind], path, [&](const nlohmann::json& fields) {
    fields.at("models").get_to(models);
    fields.at("replicas").get_to(result.replicas);
    fields.at("threads").get_to(result.threads);
    fields.at("precision").get_to(result.precision);
    fields.at("device").get_to(result.device);
  });
  const auto floats = [&](const std::string& name) {
    const auto values = values_of<float>(network::tensor_of(file, name, network::Element::Float32, path));
    return std::vector<float>(values.begin(), values.end());
  };
  for (const std::string& model : models)
    result.scores.push_back({model, floats(model + "/validation"), floats(model + "/test")});
  auto rows = values_of<double>(network::tensor_of(file, "history", network::Element::Float64, path));
  for (; rows.size() >= history_columns; rows = rows.subspan(history_columns))
    result.history.push_back({static_cast<int>(rows[0]), rows[1], rows[2], rows[3]});
  return result;
}

fs::path result_path(const Job& job, const Fit& fit) { return job.run / "fits" / (fit.key + ".result"); }

void write_result(const Job& job, const Fit& fit, const FitResult& result) {
  network::write_arrays(result_path(job, fit), result_arrays(result));
}

std::optional<FitResult> read_result(const Job& job, const Fit& fit) {
  if (!is_finished(job, fit)) return std::nullopt;
  return result_from(network::read_arrays(result_path(job, fit)), result_path(job, fit));
}

bool is_finished(const Job& job, const Fit& fit) {
  return std::ranges::count(job.lost, fit.key) == 0 && exists_now(result_path(job, fit));
}

}  // namespace consilium::study
