#pragma once

#include <optional>
#include <string>

#include "data/files/listing.h"
#include "data/images/dicom_tags.h"
#include "data/images/header.h"

namespace consilium::data {

inline constexpr auto no_dicom_image = "a DICOM report, directory or other file without an image";

/// Told by the file's first bytes.
Format format_of_file(const fs::path& path);

/// Reads the tags of the DICOM files, and leaves out what a PACS exports beside radiographs: files without an
/// image, other modalities, scanned forms and screenshots within a radiograph's study, and the previews and
/// icons of a disc. A folder that holds only other modalities keeps them.
void keep_radiographs(Listing& listing);

/// What the tags give for a column with a usual name for view, sex or age, which is in years. None for any
/// other column.
std::optional<std::string> dicom_cell(const DicomTags& tags, const std::string& column);

}  // namespace consilium::data
