#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "data/store/store.h"

namespace consilium::data {

struct DicomTags;

/// An image on its way into a store.
struct Entry {
  /// Its label and group are set last. Until then the group, if any, is the one from an earlier store.
  Sample sample;
  std::string label;
  bool label_is_cell = false;  ///< Of a table, and so perhaps a list.
  std::string patient_cell;
  std::shared_ptr<const DicomTags> dicom;  ///< Null for other formats.
  std::string path;                        ///< Empty for an image from a store.
  const Store* store = nullptr;
  int row = 0;  ///< In `store`.
  Place place;
  bool blank = false, window_missed = false;  ///< Known once it is decoded.
  /// The name under which one label table's patients are known, whichever folder their images lie in.
  std::string set;
  std::string home;        ///< The source that its folder gives it, whichever a table names.
  size_t prefix_size = 0;  ///< Of the source's name in front of the id.

  std::string path_below_source() const { return sample.id.substr(prefix_size); }
};

/// A mask on its way into a store, from a file or from a store.
struct MaskEntry {
  std::string id, image;  ///< The second is the id of its image.
  std::string path;
  const Store* store = nullptr;
  const Mask* stored = nullptr;
};

/// What the steps of ingest hand on to each other.
struct Intake {
  std::vector<Entry> entries;
  std::vector<std::string> columns;
  /// The names of Sample::findings. Until settle_findings(), only of the entries that tables gave.
  std::vector<std::string> findings;
  std::vector<Duplicate> duplicates;
  std::vector<LeftOut> left_out;
  std::vector<MaskEntry> masks;
  std::vector<std::string> notes;  ///< As in an Index, like the hint.
  std::string patient_hint;
  std::string patient_column;         ///< The name of the one that gave Entry::patient_cell.
  std::set<std::string> label_cells;  ///< Or the findings in them. Also of rows that gave no entry.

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
