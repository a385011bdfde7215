#include "inference/image_files.h"

#include <format>
#include <map>
#include <set>

#include "base/error.h"
#include "data/images/decode.h"

namespace consilium::inference {

namespace {

/// Says what else the folders hold, so that no image is missed unnoticed.
std::vector<data::ImageFile> images_among(const std::vector<fs::path>& paths, const Log& log) {
  data::Listing listing = data::list_images(paths);
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const data::LeftOut& file : listing.left_out) by_reason[file.reason].push_back(file.item);
  for (const auto& [reason, files] : by_reason)
    log(std::format("Left out as {}: {} ({} in all)\n", reason, files.front(), files.size()));
  return std::move(listing.images);
}

}  // namespace

ImageFiles::ImageFiles(const std::vector<fs::path>& paths, int max_side, bool skip_bad, const Log& log)
    : log_(log),
      files_(images_among(paths, log)),
      max_side_(max_side),
      skip_bad_(skip_bad),
      errors_(files_.size()) {}

std::optional<data::Image> ImageFiles::load(size_t item) {
  try {
    data::Image image = data::decode_file(files_[item].path, max_side_);
    if (skip_bad_ || bad_ == 0) return image;
  } catch (const InputError& error) {
    errors_[item] = error.what();
    ++bad_;
  }
  return {};
}

void ImageFiles::report_bad() const {
  if (bad_ == 0) return;
  std::string text = std::format("cannot read {} of {} images:", bad_.load(), files_.size());
  for (const std::string& error : errors_)
    if (!error.empty()) text += "\n  " + error;
  if (bad_ == files_.size()) throw InputError(text);
  if (!skip_bad_) throw InputError(text + "\nMend them, or leave them out with --skip-bad.");
  log_(text + "\nThey are left out.\n");
}

void ImageFiles::refuse_to_replace(const std::vector<fs::path>& outputs) const {
  std::set<fs::path> taken;
  for (const fs::path& output : outputs)
    if (fs::exists(output)) taken.insert(fs::canonical(output));
  if (taken.empty()) return;
  for (const data::ImageFile& file : files_) {
    if (taken.contains(fs::weakly_canonical(file.path)))
      throw InputError(file.path + " is one of the images, and would be replaced; choose another -o");
  }
}

}  // namespace consilium::inference
