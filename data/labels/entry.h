#pragma once

#include <string>
#include <vector>

#include "data/store/store.h"

namespace consilium::data {

/// An image on its way into a store.
struct Entry {
  /// Its label and group are set last. Until then the group, if any, is the one from an earlier store.
  Sample sample;
  std::string label;
  bool patient_is_guess = false;  ///< Taken from the path unasked, so a DICOM file's own id replaces it.
  std::string path;               ///< Empty for an image from a store.
  const Store* store = nullptr;
  int row = 0;  ///< In `store`.
  Place place;
  /// The name under which one label table's patients are known, whichever folder their images lie in.
  std::string set;
  size_t prefix_size = 0;  ///< Of the source's name in front of the id.

  std::string path_below_source() const { return sample.id.substr(prefix_size); }
};

/// What the steps of ingest hand on to each other.
struct Intake {
  std::vector<Entry> entries;
  std::vector<std::string> columns;
  std::vector<Duplicate> duplicates;
  std::vector<LeftOut> left_out;

  /// Leaves out each entry for which `reason` gives one.
  template <class Reason>
  void leave_out_if(Reason reason) {
    size_t kept = 0;
    for (Entry& entry : entries) {
      if (const char* why = reason(entry))
        left_out.push_back({entry.sample.id, why});
      else
        std::swap(entries[kept++], entry);
    }
    entries.resize(kept);
  }
};

}  // namespace consilium::data
