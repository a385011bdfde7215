#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "data/files/listing.h"
#include "inference/model_input.h"

namespace consilium::inference {

/// The images that a command line names, decoded as `ingest` would.
class ImageFiles {
 public:
  /// `paths` are files and folders. With `needs_lungs`, an image without a lung mask among them is a bad
  /// file.
  ImageFiles(const std::vector<fs::path>& paths, int max_side, bool skip_bad, const Log& log,
             bool needs_lungs = false);

  size_t size() const { return listing_.images.size(); }
  const data::ImageFile& operator[](size_t item) const { return listing_.images[item]; }
  const std::vector<data::ImageFile>& files() const { return listing_.images; }

  /// Nothing for a bad file and, unless bad files are skipped, for every file after it, since the command
  /// will fail. Safe from several threads for different items.
  std::optional<MaskedImage> load(size_t item);
  /// Names every bad file with its cause: in the log if they are skipped and some file was good,
  /// otherwise in an InputError.
  void report_bad() const;

  /// An output that would take the place of one of the images is an InputError.
  void refuse_to_replace(const std::vector<fs::path>& outputs) const;

 private:
  std::vector<data::Image> lungs_of(size_t item, const data::Image& image) const;

  Log log_;
  bool needs_lungs_;
  data::Listing listing_;
  int max_side_;
  bool skip_bad_;
  std::vector<std::string> errors_;  ///< For each file.
  std::atomic<size_t> bad_ = 0;
};

}  // namespace consilium::inference
