#pragma once

#include <optional>
#include <vector>

#include "data/files/listing.h"
#include "data/ingest/ingest.h"
#include "data/labels/entry.h"

namespace consilium::data {

/// A folder of images, listed, or a store, opened.
struct Source {
  fs::path path;
  std::string name;    ///< Differs between sources, unless they are stores made from one folder.
  std::string origin;  ///< A digest of where the images lay.
  Listing listing;
  std::optional<Store> store;
};

/// Reads no image. A source that is missing or empty, and too many images, are InputErrors.
std::vector<Source> open_sources(const std::vector<fs::path>& paths);

/// Every image that has a class or findings, sorted by id, with all that paths and label rows say of it. The
/// entries point into `sources`.
Intake gather(const std::vector<Source>& sources, const LabelOptions& given);

}  // namespace consilium::data
