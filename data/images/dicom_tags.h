#pragma once

#include <string>

#include "base/files.h"

namespace consilium::data {

/// What a DICOM file says of itself, as it is written there. A tag that is missing is empty.
struct DicomTags {
  bool is_image = true;  ///< False for a report, a directory, a presentation state and the like.
  std::string modality;  ///< Without that tag, the one that the SOP class implies.
  std::string patient, view, sex, age, birth_date, study_date;
  std::string instance, series, study, accession;  ///< Three UIDs and the accession number.
};

/// Reads no pixels. A damaged file gives the tags before the damage, which decoding then reports. Safe from
/// several threads.
DicomTags read_dicom_tags(const fs::path& path);

}  // namespace consilium::data
