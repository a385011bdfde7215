#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/store/left_out.h"
#include "data/store/sample.h"

namespace consilium::data {

inline constexpr int store_version = 3;

/// Reasons for leaving something out that more than one step refers to.
inline constexpr auto conflicting_labels = "conflicting labels";
inline constexpr auto filtered_out = "filtered by --where";
inline constexpr auto unreadable = "unreadable";

/// Where a sample's pixels and fingerprint lie.
struct Place {
  int shard = 0;
  int slot = 0;        ///< Among the shard's fingerprints.
  int64_t offset = 0;  ///< In the shard's pixels.
};

/// Two files that show one radiograph.
struct Duplicate {
  std::string first, second;  ///< Ids. Of an identical pair only `first` is a sample.
  bool identical = false;
  std::string first_label, second_label;
  std::string first_split, second_split;
};

/// A picture that marks a part of a sample, such as a lung. It is as large as the sample.
struct Mask {
  std::string id;      ///< Of its file, which may tell what it marks.
  int row = 0;         ///< Of the sample.
  std::string digest;  ///< pixel_digest() of the stored mask.
  int shard = 0;
  int64_t offset = 0;  ///< In the shard's pixels.
};

/// All of a store but its pixels.
struct Index {
  int version = store_version;  ///< Of the format that it was written in.
  int max_side = 0;
  std::string stamp;  ///< Of the files and options that it was made from.
  /// The name that goes before the ids in a merged store, and a digest of where that folder lay. Both are
  /// empty if the ids have their source's name already.
  std::string name, origin;
  std::string pixels_digest, digest;
  std::vector<std::string> classes, columns;  ///< In a store of findings, `classes` names those.
  std::vector<Sample> samples;
  std::vector<Place> places;  ///< For each sample.
  std::vector<Duplicate> duplicates;
  std::vector<LeftOut> left_out;
  std::vector<Mask> masks;  ///< Sorted by row.
  /// Sentences on what ingest chose, such as the rule that gave the patients.
  std::vector<std::string> notes;
  std::string patient_hint;  ///< A sentence on the option that may find the patients that are unknown.

  bool has_findings() const { return !samples.empty() && !samples.front().findings.empty(); }
};

/// Sets the two digests from the other fields.
void set_digests(Index& index);

fs::path index_path(const fs::path& store);
void write_index(const fs::path& store, const Index& index);
Index read_index(const fs::path& store);

}  // namespace consilium::data
