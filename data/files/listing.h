#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/files.h"
#include "data/store/left_out.h"

namespace consilium::data {

struct DicomTags;

/// Reasons for leaving a file out.
inline constexpr auto a_mask = "a mask";
inline constexpr auto no_image = "not an image";

struct ImageFile {
  std::string path;  ///< Not an fs::path, which holds its parts as well and so takes far more memory.
  std::string id;
  std::shared_ptr<const DicomTags> dicom;  ///< Set for DICOM files by keep_radiographs().
};

struct Listing {
  std::vector<ImageFile> images;  ///< Sorted by id: the path below the folder.
  std::vector<LeftOut> left_out;  ///< Such as files that are no images by name or by content.
  /// From list_images(): the paths of lung masks, by their image's id.
  std::multimap<std::string, std::string> lung_masks;
};

bool has_image_extension(const fs::path& path);

/// An InputError that says to unpack it, if `path` is named like an archive.
void refuse_archive(const fs::path& path);

/// Walks a folder and follows its links. Passes over hidden files, the litter of archives and file managers,
/// and the stores and run folders inside it. Masks and DICOM files of any kind count as images. Finding none
/// is an InputError.
Listing list_folder(const fs::path& folder);

/// For each path its last part, or as many of its last parts as tell it from the others.
std::vector<std::string> distinct_names(const std::vector<fs::path>& paths);

/// The given files, and the radiographs in the given folders. A folder's images have their path below it as
/// id, and a file its name. Several arguments that would share an id get as much of their own path in front
/// as tells them apart, and among several arguments a folder always gets its name. A missing path, or finding
/// no image at all, is an InputError.
Listing list_images(const std::vector<fs::path>& paths);

}  // namespace consilium::data
