#pragma once

#include <optional>
#include <string>

#include "base/files.h"
#include "network/hub/download.h"
#include "network/zoo/backbones.h"

// network/state_dict.h checks and digests the files that these functions find.
namespace consilium::network {

/// Where published weights are looked for.
struct Hub {
  fs::path weights_folder;  ///< Comes first. May be empty.
  fs::path cache;           ///< In the layout of Hugging Face's own tools, which share it.
  fs::path torch_cache;     ///< Where timm keeps the files that are not on the hub.
  std::string endpoint = "https://huggingface.co";
  std::string token;  ///< Goes to `endpoint` alone.
  bool offline = false;
  int retries = 5;
  DownloadProgress progress;
  Log log;  ///< Hears of each retry. May be empty.
};

/// Reads HF_HOME, HF_HUB_CACHE, HF_ENDPOINT, HF_HUB_OFFLINE, TORCH_HOME, and HF_TOKEN or the token file.
/// A weights folder that is named but absent is not an error here.
Hub hub_from_environment(const fs::path& weights_folder = {});

/// The backbone's weights in the weights folder or else the cache. Uses no network.
std::optional<fs::path> find_weights(const Hub& hub, const Backbone& backbone);

/// As find_weights, but downloads into the cache what is not there: verified, and whole or not at all.
/// Any failure is an InputError that gives the remedy.
fs::path fetch_weights(const Hub& hub, const Backbone& backbone);

/// Asks the server once whether it has the weights, and downloads nothing. Fails as fetch_weights does.
void check_download(Hub hub, const Backbone& backbone);

/// As fetch_weights, and leaves a copy in the weights folder if there is one, for a machine without a
/// network.
fs::path stock_weights(const Hub& hub, const Backbone& backbone);

}  // namespace consilium::network
