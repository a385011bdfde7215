#pragma once

#include <string>
#include <string_view>

namespace consilium::data {

struct FolderLabel {
  std::string label, split;  ///< Either may be empty.
};

/// What the folders above an image say, given its path below the source. The class is the folder below the
/// split's, or else the outermost one; a wrapper such as "images" is passed over.
FolderLabel label_from_folders(std::string_view path);

/// Whether a folder's name, such as "images_001" or "batch 2", says that it only divides a set.
bool names_batch(std::string_view name);

}  // namespace consilium::data
