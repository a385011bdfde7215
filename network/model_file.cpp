#include "network/model_file.h"

#include <nlohmann/json.hpp>

#include "base/damaged.h"
#include "base/record.h"
#include "network/json.h"
#include "network/tensors/checksum.h"
#include "targets/json.h"

namespace consilium::network {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelFile::Shared, file, prefix)

namespace {

constexpr RecordFormat model_format{"consilium.network", 1};

}  // namespace

void write_model(const fs::path& path, const ModelFile& model) {
  Arrays file = model.weights;
  file.metadata["format"] = "pt";  // Hugging Face's loaders ask for it.
  file.metadata[model_format.kind] = record_text(model_format, {{"network", model.network},
                                                                {"shared", model.shared},
                                                                {"precision", model.precision},
                                                                {"link", model.link}});
  write_arrays(path, file);
}

ModelFile read_model(const fs::path& path) {
  ModelFile model{.weights = read_arrays(path)};
  read_record(model_format, model.weights.metadata[model_format.kind], path,
              [&](const nlohmann::json& fields) {
                fields.at("network").get_to(model.network);
                fields.at("shared").get_to(model.shared);
                fields.at("precision").get_to(model.precision);
                model.link = fields.value("link", targets::Link::softmax);
              });
  model.weights.metadata.erase(model_format.kind);
  refuse_zeroed_weights(model.weights, path);
  for (const ModelFile::Shared& shared : model.shared) {
    const fs::path file = path.parent_path() / shared.file;
    const Arrays frozen = read_arrays(file);
    refuse_zeroed_weights(frozen, file);
    for (const auto& [name, array] : frozen.tensors)
      model.weights.tensors.emplace(shared.prefix + name, array);
  }
  for (const auto& [name, shape] : parameters_of(join(model.network)))
    if (tensor_of(model.weights, name, Element::Float32, path).shape != shape)
      throw Damaged(path.string() + " is damaged: the tensor '" + name + "' has the wrong shape");
  return model;
}

std::vector<fs::path> shared_files(const fs::path& path) {
  std::vector<fs::path> files;
  read_record(model_format, read_metadata(path)[model_format.kind], path, [&](const nlohmann::json& fields) {
    for (const auto& shared : fields.at("shared").get<std::vector<ModelFile::Shared>>())
      files.push_back(path.parent_path() / shared.file);
  });
  return files;
}

bool is_model_file(const Arrays& arrays) { return arrays.metadata.contains(model_format.kind); }

}  // namespace consilium::network
