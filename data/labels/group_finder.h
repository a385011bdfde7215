#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/labels/entry.h"

namespace consilium::data {

/// Equal for ids that differ in case, in separators between words, or in the zeros that a spreadsheet drops.
/// Empty for a placeholder such as "NA".
std::string id_key(std::string_view id);

/// Finds the files that a label row means by anything but their path.
class GroupFinder {
 public:
  enum class By {
    stem,           ///< 7 and 7_image are 0007.png.
    uid,            ///< The UID of a DICOM file, its series or its study, or its accession number.
    folder,         ///< Any ending of a folder's path.
    folder_number,  ///< 5001 is the folder s5001.
    name_start,     ///< 5001 is 5001_frontal.png.
    patient_tag,
  };

  /// The files of each source must be sorted by id.
  GroupFinder(std::span<const Entry> files, By by);

  /// The files from `first` up to `end`.
  struct Group {
    uint64_t key = 0;
    uint64_t place = 0;  ///< Differs between groups that have only their name in common.
    int first = 0, end = 0;
    auto operator<=>(const Group&) const = default;
  };
  /// Sorted by place. A folder that lies in one of `parents` comes before others of its name.
  std::span<const Group> find(std::string_view cell, std::span<const std::string_view> parents) const;

 private:
  std::string part_key(std::string_view part) const;
  std::span<const Group> named(std::string_view path) const;
  void add(const std::string& key, uint64_t place, int first, int end);
  void add_folders(std::span<const Entry> files);
  void add_file(const Entry& entry, int file);

  By by_;
  std::vector<Group> groups_;
};

}  // namespace consilium::data
