#include "data/files/masks.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

namespace consilium::data {
namespace {

using Words = std::vector<std::string>;
using WordSet = std::set<std::string, std::less<>>;

const WordSet sure_words = {"mask", "masks"};
const WordSet doubtful_words = {"seg",    "segs",       "segmentation", "segmentations", "gt",
                                "truth",  "truths",     "groundtruth",  "groundtruths",  "label",
                                "labels", "annotation", "annotations",  "roi",           "msk"};
// What else tells a mask's name from its image's.
const WordSet filler_words = {"image", "images", "img", "imgs", "ground", "png", "jpg", "jpeg", "dcm"};
const WordSet part_words = {"lung", "lungs", "left",      "right",  "both",  "l",
                            "r",    "heart", "infection", "manual", "binary"};

// Runs of letters and runs of digits, in lower case. "leftMask" and "cxrimage" are two words each.
Words words_in(std::string_view name) {
  Words words;
  int kind_before = 0;
  for (const unsigned char letter : name) {
    const int kind = std::isdigit(letter) != 0 ? 1 : std::isalpha(letter) != 0 || letter > 127 ? 2 : 0;
    if (kind != 0 && kind != kind_before) words.emplace_back();
    if (kind != 0) words.back() += static_cast<char>(std::tolower(letter));
    kind_before = kind;
  }
  for (size_t i = 0; i < words.size(); ++i)
    for (const std::string ending : {"mask", "masks", "msk", "image"}) {
      if (words[i].size() <= ending.size() || !words[i].ends_with(ending)) continue;
      words[i].resize(words[i].size() - ending.size());
      words.insert(words.begin() + i + 1, ending);
    }
  return words;
}

bool is_cue(const std::string& word) { return sure_words.contains(word) || doubtful_words.contains(word); }

// Equal for the words of a mask and of its image.
std::string key_of(const Words& words, bool without_parts) {
  std::string key;
  for (const std::string& word : words)
    if (!is_cue(word) && !filler_words.contains(word) && !(without_parts && part_words.contains(word)))
      key += word + ' ';
  return key;
}

// "Images and masks" holds both.
bool surely_holds_masks(const Words& folder) {
  if (folder.empty() || std::ranges::count(folder, "and") + std::ranges::count(folder, "with") > 0)
    return false;
  return sure_words.contains(folder.back()) || sure_words.contains(folder.front()) ||
         (folder.size() == 1 && folder[0].starts_with("segmentation"));
}

// A file's path, taken apart.
struct Name {
  Words folders, stem;
  bool is_sure = false;
  /// Empty for a file that cannot be a mask. Otherwise the path of the innermost folder that suggests masks,
  /// and then the word of the file's name that does.
  std::string cue;

  explicit Name(std::string_view id) {
    size_t start = 0;
    for (size_t end = id.find('/'); end != std::string_view::npos;
         start = end + 1, end = id.find('/', start)) {
      const Words words = words_in(id.substr(start, end - start));
      is_sure |= surely_holds_masks(words);
      if (std::ranges::any_of(words, is_cue)) cue = id.substr(0, end + 1);
      folders.insert(folders.end(), words.begin(), words.end());
    }
    const std::string_view file = id.substr(start);
    stem = words_in(file.substr(0, file.rfind('.')));
    is_sure |= !stem.empty() && (sure_words.contains(stem.front()) || sure_words.contains(stem.back()));
    if (const auto word = std::ranges::find_if(stem, is_cue); word != stem.end()) cue += '\0' + *word;
  }

  std::string place() const { return key_of(folders, true) + '/'; }

  // From "1_left_mask_2": "1 left 2", "1 2" and "1".
  Words image_keys() const {
    return {key_of(stem, false), key_of(stem, true),
            key_of({stem.begin(), std::ranges::find_if(stem, is_cue)}, true)};
  }
};

struct Candidate {
  std::string cue;
  bool is_mask = false;
};

// Finds the image of a mask among the files that are not yet known as masks.
class Partners {
 public:
  Partners(const std::vector<ImageFile>& files, const std::vector<Candidate>& candidates)
      : files_(files), candidates_(candidates) {
    for (size_t i = 0; i < files.size(); ++i) {
      if (candidates[i].is_mask) continue;
      const Name name(files[i].id);
      by_key_[name.place() + key_of(name.stem, false)].push_back(i);
      by_key_[key_of(name.stem, false)].push_back(i);
    }
  }

  /// -1 if there is none, or no best one. With `nearby`, the folders must agree but for words such as
  /// "masks".
  int of(size_t mask, bool nearby) const {
    // A name that more files have tells nothing.
    constexpr size_t most_namesakes = 64;
    const Name name(files_[mask].id);
    for (const std::string& key : name.image_keys()) {
      const auto found = by_key_.find(nearby ? name.place() + key : key);
      if (found == by_key_.end() || found->second.size() > most_namesakes) continue;
      std::multimap<int, int, std::greater<>> ranked;
      for (const int image : found->second)
        if (may_belong(mask, image)) ranked.emplace(likeness(name, Name(files_[image].id)), image);
      if (!ranked.empty()) return ranked.count(ranked.begin()->first) == 1 ? ranked.begin()->second : -1;
    }
    return -1;
  }

 private:
  // Both may lie in a folder such as "Lung Segmentation", but the mask has a further cue.
  bool may_belong(size_t mask, size_t image) const {
    const std::string &own = candidates_[mask].cue, &other = candidates_[image].cue;
    return candidates_[mask].is_mask || (own != other && own.starts_with(other));
  }

  static int likeness(const Name& mask, const Name& image) {
    const auto is_shared = [&](const std::string& word) {
      return std::ranges::count(mask.folders, word) > 0;
    };
    return std::ranges::count_if(image.folders, is_shared);
  }

  const std::vector<ImageFile>& files_;
  const std::vector<Candidate>& candidates_;
  std::unordered_map<std::string, std::vector<int>> by_key_;
};

void settle_doubtful(const std::vector<ImageFile>& files, std::vector<Candidate>& candidates) {
  const auto is_doubtful = [](const Candidate& file) { return !file.is_mask && !file.cue.empty(); };
  if (std::ranges::none_of(candidates, is_doubtful)) return;
  const Partners partners(files, candidates);
  std::unordered_map<std::string, int> votes;
  for (size_t i = 0; i < files.size(); ++i)
    if (is_doubtful(candidates[i]))
      votes[candidates[i].cue] +=
          partners.of(i, true) >= 0 || (candidates[i].cue.ends_with('/') && partners.of(i, false) >= 0) ? 1
                                                                                                        : -1;
  for (Candidate& file : candidates) file.is_mask |= is_doubtful(file) && votes[file.cue] > 0;
}

}  // namespace

std::vector<MaskFile> take_masks(std::vector<ImageFile>& images) {
  std::vector<Candidate> candidates;
  candidates.reserve(images.size());
  for (const ImageFile& file : images) {
    Name name(file.id);
    candidates.push_back({std::move(name.cue), name.is_sure});
  }
  settle_doubtful(images, candidates);
  if (std::ranges::none_of(candidates, &Candidate::is_mask)) return {};
  const Partners partners(images, candidates);
  // Where a folder's masks lie near their images, one whose image is missing must not take another class's.
  std::set<std::string> near_images;
  std::vector<int> partner(images.size(), -1);
  for (size_t i = 0; i < images.size(); ++i) {
    if (candidates[i].is_mask) partner[i] = partners.of(i, true);
    if (partner[i] >= 0) near_images.insert(candidates[i].cue);
  }
  std::vector<MaskFile> masks;
  std::vector<ImageFile> rest;
  for (size_t i = 0; i < images.size(); ++i) {
    if (!candidates[i].is_mask) {
      rest.push_back(images[i]);
      continue;
    }
    if (!near_images.contains(candidates[i].cue)) partner[i] = partners.of(i, false);
    masks.push_back({images[i].path, images[i].id, partner[i] < 0 ? "" : images[partner[i]].id});
  }
  images = std::move(rest);
  return masks;
}

}  // namespace consilium::data
