#pragma once

#include <string>
#include <vector>

#include "data/ingest/sources.h"

namespace consilium::data {

/// Changes with the files and options that a store is made from. It does not change with Consilium's rules: a
/// run keeps the store that its models were trained on. `store` is the index that it will be compared with.
std::string stamp_of(const std::vector<Source>& sources, const IngestOptions& options,
                     const Index& store = {});

}  // namespace consilium::data
