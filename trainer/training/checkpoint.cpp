#include "trainer/training/checkpoint.h"

#include <nlohmann/json.hpp>

#include "trainer/model/record.h"

namespace consilium::trainer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standing, epoch, step, loss, best_loss, best_epoch)

namespace {

constexpr RecordFormat checkpoint_format{"consilium.checkpoint", 1};

}  // namespace

void write_checkpoint(const fs::path& path, const Checkpoint& checkpoint) {
  Arrays file = result_arrays(checkpoint.standing.result);
  file.tensors.merge(to_arrays(checkpoint.state).tensors);
  file.metadata[checkpoint_format.kind] = record_text(checkpoint_format, checkpoint.standing);
  write_arrays(path, file);
}

std::optional<Checkpoint> read_checkpoint(const fs::path& path) {
  if (!fs::exists(path)) return std::nullopt;
  Arrays file = read_arrays(path);
  Standing standing;
  read_record(checkpoint_format, file.metadata[checkpoint_format.kind], path,
              [&](const nlohmann::json& fields) { fields.get_to(standing); });
  standing.result = result_from(file, path);
  return Checkpoint{standing, to_weights(file)};
}

}  // namespace consilium::trainer
