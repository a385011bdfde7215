#pragma once

#include <functional>
#include <string>
#include <vector>

#include "data/images/decode.h"
#include "data/labels/options.h"
#include "data/store/store.h"

namespace consilium::data {

struct IngestOptions {
  LabelOptions labels;
  int max_side = default_max_side;
  bool skip_bad = false;  ///< Leave unreadable images out, instead of naming them all in an InputError.
  /// Told the number of images read so far and in all, from one thread at a time.
  std::function<void(size_t, size_t)> progress;
};

/// Reads folders of images and other stores into the store `folder`, which appears whole or not at all. It
/// replaces an earlier store there, and refuses a folder that holds anything else.
Store ingest(const std::vector<fs::path>& sources, const IngestOptions& options, const fs::path& folder);

/// Whether `folder` is a store that was made with these options from these files as they are now, going by
/// names, sizes and times of change. Reads no image.
bool is_up_to_date(const std::vector<fs::path>& sources, const IngestOptions& options,
                   const fs::path& folder);

/// For `--data DIR_OR_STORE`: opens a store as it is. Ingests a folder, or a store with label options, into
/// `cache`, unless that is up to date.
Store open_or_ingest(const fs::path& data, const IngestOptions& options, const fs::path& cache);

}  // namespace consilium::data
