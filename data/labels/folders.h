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

}  // namespace consilium::data
