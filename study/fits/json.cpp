#include "study/fits/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json_fields.h"
#include "base/record.h"
#include "targets/json.h"

namespace consilium::data {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON(Preprocess, crop, pad, equalise, lungs)
}  // namespace consilium::data

namespace consilium::study {
namespace {

constexpr RecordFormat work_format{"consilium.work", 2};

}  // namespace

void to_json(nlohmann::json& json, const Column& column) { json = {column.width, column.values}; }

void from_json(const nlohmann::json& json, Column& column) {
  column = {json.at(0)};
  // As text, NaN is written as null.
  for (const nlohmann::json& value : json.at(1))
    column.values.push_back(value.is_null() ? NAN : value.get<float>());
}

// Fit and its parts make the keys of fits, so a new field of theirs is an added one: see base/json_fields.h.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types and fields.
CONSILIUM_JSON_EXTENDED(Augment, (rotate, shift, zoom, shear, crop, brightness, hflip, vflip, fill, copies),
                        (contrast, gamma, noise, erase))
CONSILIUM_JSON(Output, model, epoch, predicts)
CONSILIUM_JSON_EXTENDED(Recipe,
                        (first_epoch, epochs, batch, optimizer, lr, weight_decay, momentum, schedule, cycles,
                         lr_decay, focal_gamma, class_weights, oversample, freeze_batch_norm, patience,
                         replicas, augment),
                        (loss, warmup, clip_norm, layer_decay, decay_norms_and_biases, balance,
                         negative_gamma, margin))
CONSILIUM_JSON(TrunkWeights, file, is_model, identity)
CONSILIUM_JSON(Probe, penalty)
CONSILIUM_JSON_EXTENDED(NeuralFit, (network, weights, start, recipe), (probe))
CONSILIUM_JSON_EXTENDED(ClassicalFit,
                        (kind, pixels, histogram, mask_centre, neighbours, trees, min_leaf, min_split),
                        (max_samples))
CONSILIUM_JSON_EXTENDED(Fit,
                        (key, member, fold, phase, seed, height, width, positive, needs, outputs,
                         test_augment, neural, classical),
                        (preprocess))
CONSILIUM_JSON(FoldRows, train, validation, test)
CONSILIUM_JSON(Resources, device, precision, threads, share, cache_bytes, members_per_gpu, cuda_graphs,
               checkpoint_seconds, frozen_seconds)
CONSILIUM_JSON_EXTENDED(Job,
                        (name, run, scratch, targets, image_keys, data_digest, folds, networks, fits, lost),
                        (sources, columns))
CONSILIUM_JSON(Work, folder, resources, jobs)
// NOLINTEND(bugprone-macro-parentheses)

void write_work(const fs::path& path, const Work& work) { write_file(path, record_text(work_format, work)); }

Work read_work(const fs::path& path) {
  Work work;
  read_record(work_format, read_file(path), path, [&](const nlohmann::json& fields) { fields.get_to(work); });
  return work;
}

}  // namespace consilium::study
