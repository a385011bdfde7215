#pragma once

#include "data/labels/options.h"
#include "data/store/store.h"
#include "inference/image_files.h"
#include "inference/trained.h"

/// The clinical inputs that a trained model needs beside new images. Missing values are counted in the log.
namespace consilium::inference {

/// Those of the chosen model's parts, each once.
std::vector<run::InputColumn> inputs_of(const Trained& trained);

/// From `tables` and DICOM tags. Tables for a model that has no inputs are an InputError.
study::Columns input_values(const Trained& trained, const ImageFiles& images, data::LabelOptions tables);
study::Columns input_values(const Trained& trained, const data::Store& store);

/// Adds what the model needs to the columns that are kept.
void keep_inputs(const Trained& trained, data::LabelOptions& options);

}  // namespace consilium::inference
