#pragma once

#include <string>
#include <vector>

#include "data/audit/doubtful_pair.h"
#include "data/store/index.h"

namespace consilium::data {

/// The images of one source, view or given split.
struct ClassCounts {
  std::string name;         ///< Empty for the images that have none.
  std::vector<int> counts;  ///< For each class.
};

/// A radiograph or a patient on two sides of the given split.
struct Leak {
  std::string dropped, dropped_split;  ///< The id on the training side.
  std::string kept, kept_split;
  std::string cause;  ///< "identical", "copy" or "patient".
};

struct Audit {
  std::vector<std::string> classes;  ///< Or findings, which count where they are present.
  std::vector<int> counts;           ///< For each class.
  std::vector<int>
      unknown;  ///< For each finding, the images where it is uncertain or not stated. Empty for classes.
  int without_findings = 0;
  int images = 0, patients = 0, groups = 0;
  std::vector<ClassCounts> by_source, by_view, by_split;
  std::vector<Duplicate> duplicates;
  std::vector<DoubtfulPair> doubtful;  ///< Only if the caller adds them, from find_doubtful().
  std::vector<LeftOut> conflicts;      ///< Images with several labels.
  std::vector<Leak> leaks;
  std::vector<LeftOut> left_out;
  int masks = 0;
  std::vector<std::string> notes;     ///< Sentences on what ingest chose.
  std::vector<std::string> warnings;  ///< Sentences, such as that the source gives the class away.
  std::string can_miss;               ///< The kinds of copy that are not found.
};

/// Takes Store::index(). Reads no pixels: ingest has found the duplicates.
Audit audit(const Index& index);

/// The one of its warnings that says that patients are unknown; empty if all are known.
std::string patient_warning(const Index& index);

/// An object with "format_version" and Audit's fields under their own names.
std::string audit_json(const Audit& audit);
/// Writes that. A place that cannot be written, such as a read-only store, is an InputError.
void write_audit(const fs::path& path, const Audit& audit);
/// What `ingest` ends with: counts per class, and what was left out.
std::string summary_text(const Audit& audit);
/// What `audit` prints.
std::string audit_text(const Audit& audit);

}  // namespace consilium::data
