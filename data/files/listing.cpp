#include "data/files/listing.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "data/files/dicom_export.h"
#include "data/files/masks.h"
#include "data/images/prepare.h"
#include "data/store/store.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

bool is_litter(const std::string& name) {
  static const std::set<std::string> names = {
      "__MACOSX", "Thumbs.db",    "thumbs.db",   "desktop.ini", "Desktop.ini",
      "@eaDir",   "$RECYCLE.BIN", "__pycache__", "lost+found",  "System Volume Information"};
  return name.starts_with('.') || name.ends_with(":Zone.Identifier") || names.contains(name);
}

bool is_our_output(const fs::path& folder) {
  return is_store(folder) || (fs::exists(folder / "study.toml") && fs::exists(folder / "manifest.json"));
}

bool is_archive(const fs::path& path) {
  static const std::set<std::string> archives = {".zip", ".tar", ".tgz", ".7z", ".rar", ".iso"};
  static const std::set<std::string> compressed = {".gz", ".bz2", ".xz", ".zst"};
  const std::string extension = ascii_key(path.extension().string());
  return archives.contains(extension) ||
         (compressed.contains(extension) && (is_archive(path.stem()) || has_image_extension(path.stem())));
}

constexpr auto an_archive = "an archive; unpack it to have its images read";

// A file with an image's extension counts whatever it holds, so that a damaged one is reported.
bool is_image(const fs::directory_entry& file) {
  std::error_code ignored;
  if (!file.is_regular_file(ignored) && file.is_other(ignored)) return false;
  if (has_image_extension(file.path())) return true;
  return format_of_file(file.path()) != Format::unknown;
}

struct Walk {
  Listing listing;
  std::set<fs::path> above;  // Ends a loop of links.

  void folder(const fs::path& path, const std::string& prefix) {
    const auto [place, is_new] = above.insert(fs::canonical(path));
    if (!is_new) return;
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
      const std::string name = valid_text(entry.path().filename().string());
      std::error_code broken_link;
      if (is_litter(name)) continue;
      if (!entry.is_directory(broken_link))
        file(entry, prefix + name);
      else if (!is_our_output(entry.path()))
        folder(entry.path(), prefix + name + "/");
    }
    above.erase(place);
  }

  void file(const fs::directory_entry& entry, const std::string& id) {
    if (entry.path().filename() == "DICOMDIR")
      listing.left_out.push_back({id, no_dicom_image});
    else if (!is_image(entry))
      listing.left_out.push_back({id, is_archive(entry.path()) ? an_archive : no_image});
    else
      listing.images.push_back({entry.path(), id});
  }
};

std::string last_parts(const fs::path& path, size_t count) {
  std::vector<std::string> parts;
  for (const fs::path& part : fs::absolute(path).lexically_normal().relative_path())
    if (!part.empty()) parts.push_back(part.string());
  fs::path name;
  for (size_t i = parts.size() - std::min(count, parts.size()); i < parts.size(); ++i) name /= parts[i];
  return valid_text(name.string());
}

}  // namespace

bool has_image_extension(const fs::path& path) {
  static const std::set<std::string> extensions = {".png", ".jpg", ".jpeg",  ".tif",  ".tiff",
                                                   ".bmp", ".dcm", ".dicom", ".webp", ".gif"};
  return extensions.contains(spelling_key(path.extension().string()));
}

void refuse_archive(const fs::path& path) {
  if (is_archive(path)) throw InputError(path.string() + " is an archive; unpack it, and name the folder");
}

Listing list_folder(const fs::path& folder) {
  Walk walk;
  try {
    walk.folder(folder, "");
  } catch (const fs::filesystem_error& error) {
    const fs::path& path = error.path1().empty() ? folder : error.path1();
    throw InputError("cannot read the folder " + path.string() + ": " + error.code().message());
  }
  std::ranges::sort(walk.listing.images, {}, &ImageFile::id);
  std::ranges::sort(walk.listing.left_out, {}, &LeftOut::item);
  if (walk.listing.images.empty()) {
    for (const LeftOut& file : walk.listing.left_out) refuse_archive(folder / file.item);
    throw InputError(folder.string() + " holds no images");
  }
  return std::move(walk.listing);
}

std::vector<std::string> distinct_names(const std::vector<fs::path>& paths) {
  std::vector<std::string> names(paths.size());
  std::map<std::string, int> uses = {{"", paths.size() + 1}};
  for (size_t count = 1;; ++count) {
    const std::vector<std::string> shorter = names;
    for (size_t i = 0; i < paths.size(); ++i)
      if (uses[names[i]] > 1) names[i] = last_parts(paths[i], count);
    uses.clear();
    for (const std::string& name : names) ++uses[name];
    if (uses.size() == names.size()) return names;
    if (names == shorter)
      throw InputError(
          paths[std::ranges::find_if(names, [&](auto& name) { return uses[name] > 1; }) - names.begin()]
              .string() +
          " is given twice");
  }
}

Listing list_images(const std::vector<fs::path>& paths) {
  const std::vector<std::string> names = distinct_names(paths);
  Listing all;
  for (size_t i = 0; i < paths.size(); ++i) {
    if (!fs::exists(paths[i])) throw InputError(paths[i].string() + " does not exist");
    if (!fs::is_directory(paths[i])) {
      refuse_archive(paths[i]);
      all.images.push_back({paths[i], names[i]});
      continue;
    }
    Listing listing = list_folder(paths[i]);
    keep_radiographs(listing);
    const std::string prefix = paths.size() > 1 ? names[i] + "/" : "";
    for (const MaskFile& mask : take_masks(listing.images)) {
      listing.left_out.push_back({mask.id, a_mask});
      if (marks_lungs(mask.id, mask.image)) all.lung_masks.emplace(prefix + mask.image, mask.path);
    }
    if (listing.images.empty()) throw InputError(paths[i].string() + " holds no images");
    for (const ImageFile& file : listing.images) all.images.push_back({file.path, prefix + file.id});
    for (const LeftOut& file : listing.left_out) all.left_out.push_back({prefix + file.item, file.reason});
  }
  return all;
}

}  // namespace consilium::data
