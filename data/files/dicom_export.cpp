#include "data/files/dicom_export.h"

#include <algorithm>
#include <format>
#include <fstream>
#include <set>
#include <unordered_set>

#include "base/parallel.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

bool is_radiograph(const DicomTags& tags) {
  static const std::set<std::string> modalities = {"CR", "DX", "DR", "RG", "XR"};
  return tags.is_image && modalities.contains(tags.modality);
}

// Converted pictures and digitised films have these too.
bool may_be_radiograph(const DicomTags& tags) {
  return tags.is_image &&
         (is_radiograph(tags) || tags.modality.empty() || tags.modality == "OT" || tags.modality == "SC");
}

const std::string& visit_of(const DicomTags& tags) { return tags.study.empty() ? tags.patient : tags.study; }

std::string_view folder_of(std::string_view id) { return id.substr(0, id.rfind('/') + 1); }

// What the files of one folder say about each other.
class Export {
 public:
  explicit Export(const Listing& listing) {
    const auto note_disc = [&](std::string_view id) {
      if (ascii_key(id.substr(folder_of(id).size())) == "dicomdir") discs_.emplace(folder_of(id));
    };
    for (const LeftOut& file : listing.left_out) note_disc(file.item);
    for (const ImageFile& file : listing.images) {
      if (!file.dicom) continue;
      note_disc(file.id);
      has_dicom_images_ |= file.dicom->is_image;
      if (is_radiograph(*file.dicom) && !visit_of(*file.dicom).empty()) visits_.insert(visit_of(*file.dicom));
    }
    has_radiographs_ = std::ranges::any_of(listing.images, [&](const ImageFile& file) {
      return file.dicom ? may_be_radiograph(*file.dicom) : !is_on_disc(file.id);
    });
  }

  const char* reason_to_leave_out(const ImageFile& file) const {
    if (!file.dicom) return is_on_disc(file.id) ? "a preview or icon on a DICOM disc" : nullptr;
    const DicomTags& tags = *file.dicom;
    if (!tags.is_image) return no_dicom_image;
    if (!may_be_radiograph(tags)) return has_radiographs_ ? "another modality" : nullptr;
    const bool is_extra = !is_radiograph(tags) && !tags.modality.empty() && visits_.contains(visit_of(tags));
    return is_extra ? "a screenshot or form beside a radiograph" : nullptr;
  }

 private:
  bool is_on_disc(std::string_view id) const {
    if (discs_.empty() || !has_dicom_images_) return false;
    for (std::string_view folder = folder_of(id); !folder.empty();
         folder = folder_of(folder.substr(0, folder.size() - 1)))
      if (discs_.contains(folder)) return true;
    return discs_.contains("");
  }

  std::set<std::string, std::less<>> discs_;  // Folders that hold a DICOMDIR.
  std::unordered_set<std::string> visits_;    // Those with a radiograph.
  bool has_dicom_images_ = false, has_radiographs_ = false;
};

std::string age_in_years(const DicomTags& tags) {
  // Some systems write "58Y" for "058Y".
  const std::string padded = std::string(4 - std::min<size_t>(tags.age.size(), 4), '0') + tags.age;
  if (const auto years = number_in(padded); years && !tags.age.empty()) return std::format("{:.3g}", *years);
  const auto born = number_in(tags.birth_date), taken = number_in(tags.study_date);
  if (!born || !taken || *born < 1e7 || *taken < *born || *taken >= 1e8) return "";
  return std::to_string(static_cast<int>(*taken - *born) / 10'000);  // Both are YYYYMMDD.
}

}  // namespace

Format format_of_file(const fs::path& path) {
  std::string start(signature_size, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), signature_size).gcount());
  return format_of(start);
}

void keep_radiographs(Listing& listing) {
  parallel_for(listing.images.size(), [&](size_t i) {
    ImageFile& file = listing.images[i];
    if (format_of_file(file.path) == Format::dicom)
      file.dicom = std::make_shared<const DicomTags>(read_dicom_tags(file.path));
  });
  const Export all(listing);
  std::erase_if(listing.images, [&](const ImageFile& file) {
    const char* reason = all.reason_to_leave_out(file);
    if (reason != nullptr)
      listing.left_out.push_back({file.id, reason, file.dicom ? valid_text(file.dicom->modality) : ""});
    return reason != nullptr;
  });
}

std::optional<std::string> dicom_cell(const DicomTags& tags, const std::string& column) {
  if (is_usual_name(column, "view")) return valid_text(tags.view);
  if (is_usual_name(column, "sex")) return valid_text(tags.sex);
  if (is_usual_name(column, "age")) return age_in_years(tags);
  return {};
}

}  // namespace consilium::data
