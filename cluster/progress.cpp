#include "cluster/progress.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/shared_files.h"

namespace consilium::cluster {

using nlohmann::json;

constexpr int progress_format = 1;
constexpr const char* progress_name = "progress.json";

static void to_json(json& text, Outcome outcome) { text = name_of(outcome); }
static void from_json(const json& text, Outcome& outcome) { outcome = outcome_named(text); }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress::Running, task, host, ranks, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, started, time, outcome, error, workers, tasks, done, failed,
                                   share, seconds_left, running)

void write_progress(const fs::path& folder, const Progress& progress) {
  json state = progress;
  state["format"] = progress_format;
  write_unsynced(folder / progress_name, state.dump(-1, ' ', false, json::error_handler_t::replace) + "\n");
}

std::optional<Progress> read_progress(const fs::path& folder) {
  if (!exists_now(folder / progress_name)) return std::nullopt;
  try {
    const json state = json::parse(std::ifstream(folder / progress_name));
    if (state.at("format") > progress_format)
      throw InputError((folder / progress_name).string() + " was written by a newer version of consilium");
    return state.get<Progress>();
  } catch (const json::exception&) {
    return std::nullopt;
  } catch (const std::ios::failure&) {  // NFS: replaced while it was open.
    return std::nullopt;
  }
}

}  // namespace consilium::cluster
