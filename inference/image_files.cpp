#include "inference/image_files.h"

#include <format>
#include <map>
#include <set>

#include "base/error.h"
#include "data/images/decode.h"
#include "data/images/prepare.h"

namespace consilium::inference {

namespace {

/// Says what else the folders hold, so that no image is missed unnoticed.
data::Listing images_among(const std::vector<fs::path>& paths, bool uses_masks, const Log& log) {
  data::Listing listing = data::list_images(paths);
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const data::LeftOut& file : listing.left_out)
    if (!uses_masks || file.reason != data::a_mask) by_reason[file.reason].push_back(file.item);
  for (const auto& [reason, files] : by_reason)
    log(std::format("Left out as {}: {} ({} in all)\n", reason, files.front(), files.size()));
  return listing;
}

}  // namespace

ImageFiles::ImageFiles(const std::vector<fs::path>& paths, int max_side, bool skip_bad, const Log& log,
                       bool needs_lungs)
    : log_(log),
      needs_lungs_(needs_lungs),
      listing_(images_among(paths, needs_lungs, log)),
      max_side_(max_side),
      skip_bad_(skip_bad),
      errors_(size()) {
  if (needs_lungs && listing_.lung_masks.empty())
    throw InputError("the model blacks out all but the lungs, and there is no lung mask for " +
                     listing_.images.front().id +
                     " or any other image; name one folder that holds both images and masks, as for ingest");
}

std::vector<data::Image> ImageFiles::lungs_of(size_t item, const data::Image& image) const {
  std::vector<data::Image> lungs;
  if (!needs_lungs_) return lungs;
  const auto [first, end] = listing_.lung_masks.equal_range(listing_.images[item].id);
  for (auto mask = first; mask != end; ++mask)
    lungs.push_back(data::read_mask(mask->second, image.height, image.width));
  if (lungs.empty())
    throw InputError(listing_.images[item].path + " has no lung mask, which the model needs");
  return lungs;
}

std::optional<MaskedImage> ImageFiles::load(size_t item) {
  try {
    data::Image image = data::decode_file(listing_.images[item].path, max_side_);
    std::vector<data::Image> lungs = lungs_of(item, image);
    if (skip_bad_ || bad_ == 0) return MaskedImage{std::move(image), std::move(lungs)};
  } catch (const InputError& error) {
    errors_[item] = error.what();
    ++bad_;
  }
  return {};
}

void ImageFiles::report_bad() const {
  if (bad_ == 0) return;
  std::string text = std::format("cannot read {} of {} images:", bad_.load(), size());
  for (const std::string& error : errors_)
    if (!error.empty()) text += "\n  " + error;
  if (bad_ == size()) throw InputError(text);
  if (!skip_bad_) throw InputError(text + "\nMend them, or leave them out with --skip-bad.");
  log_(text + "\nThey are left out.\n");
}

void ImageFiles::refuse_to_replace(const std::vector<fs::path>& outputs) const {
  std::set<fs::path> taken;
  for (const fs::path& output : outputs)
    if (fs::exists(output)) taken.insert(fs::canonical(output));
  if (taken.empty()) return;
  for (const data::ImageFile& file : listing_.images) {
    if (taken.contains(fs::weakly_canonical(file.path)))
      throw InputError(file.path + " is one of the images, and would be replaced; choose another -o");
  }
}

}  // namespace consilium::inference
