#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/files.h"

namespace consilium::cluster {

/// Turns "epoch" events into TensorBoard scalars, under tensorboard/<job>/<member>/fold<K>/ in a folder.
/// Each object writes files of its own, so a record that a kill cut short spoils no later one.
class TensorBoard {
 public:
  explicit TensorBoard(const fs::path& folder);
  void add_epoch(const nlohmann::json& event);

 private:
  fs::path folder_;
  std::string file_name_;
};

}  // namespace consilium::cluster
