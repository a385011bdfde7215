#include "trainer/training/checkpoint.h"

#include <nlohmann/json.hpp>

#include "base/record.h"
#include "base/shared_files.h"

namespace consilium::trainer {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainingState, epoch, step, loss, best_loss, best_epoch)

namespace {

constexpr RecordFormat checkpoint_format{"consilium.checkpoint", 1};

}  // namespace

void write_checkpoint(const fs::path& path, const Checkpoint& checkpoint) {
  network::Arrays file = study::result_arrays(checkpoint.training_state.result);
  file.tensors.merge(to_arrays(checkpoint.state).tensors);
  file.metadata[checkpoint_format.kind] = record_text(checkpoint_format, checkpoint.training_state);
  network::write_arrays(path, file);
}

std::optional<Checkpoint> read_checkpoint(const fs::path& path) {
  if (!exists_now(path)) return std::nullopt;
  network::Arrays file = network::read_arrays(path);
  TrainingState training_state;
  read_record(checkpoint_format, file.metadata[checkpoint_format.kind], path,
              [&](const nlohmann::json& fields) { fields.get_to(training_state); });
  training_state.result = study::result_from(file, path);
  return Checkpoint{training_state, to_weights(file)};
}

}  // namespace consilium::trainer
