#include "data/audit/doubts.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>
#include <set>

#include "base/temporary_folder.h"
#include "data/copies/search.h"
#include "data/store/labels.h"

namespace consilium::data {
namespace {

// -1 for an image that is no sample.
int row_of(const Store& store, const std::string& id) {
  const auto found = std::ranges::lower_bound(store.samples(), id, {}, &Sample::id);
  return found == store.samples().end() || found->id != id
             ? -1
             : static_cast<int>(found - store.samples().begin());
}

Image laid_as(const Image& first, const Image& second, const Alignment& alignment) {
  // From pixels to the frame, in which their middles lie at halves.
  const auto to_frame = [](const Image& image) {
    const float x = static_cast<float>(frame_side) / image.width,
                y = static_cast<float>(frame_side) / image.height;
    return cv::Matx33f(x, 0, x / 2, 0, y, y / 2, 0, 0, 1);
  };
  const auto& [x, y] = alignment.rows;
  const cv::Matx33f map =
      to_frame(second).inv() * cv::Matx33f(x[0], x[1], x[2], y[0], y[1], y[2], 0, 0, 1) * to_frame(first);
  Image laid = first;
  cv::Mat1b into(laid.height, laid.width, laid.pixels.data());
  cv::warpAffine(cv::Mat(second.pixels).reshape(1, second.height), into, map.get_minor<2, 3>(0, 0),
                 into.size(), cv::INTER_LINEAR | cv::WARP_INVERSE_MAP);
  if (alignment.inverted) cv::bitwise_not(into, into);
  return laid;
}

}  // namespace

std::vector<DoubtfulPair> find_doubtful(const Store& store) {
  const std::vector<Sample>& samples = store.samples();
  std::vector<DoubtfulPair> conflicts;
  std::set<std::pair<std::string_view, std::string_view>> listed;
  for (const Duplicate& pair : store.index().duplicates)
    if (!pair.identical && pair.first_label != pair.second_label && row_of(store, pair.first) >= 0 &&
        row_of(store, pair.second) >= 0 && listed.emplace(pair.first, pair.second).second)
      conflicts.push_back({pair.first, pair.second, pair.first_label, pair.second_label, true,
                           "taken for copies, but their labels differ"});
  std::vector<DoubtfulPair> apart, together;
  const TemporaryFolder scratch;
  const auto load = [&](int row) { return store.fingerprint(row); };
  for (const auto& [first, second, likeness] : find_alike(samples.size(), load, scratch.path())) {
    const Sample &one = samples[first], &other = samples[second];
    const bool tied = one.group == other.group;
    if ((tied && likeness.margin >= doubtful_margin) || listed.contains({one.id, other.id})) continue;
    (tied ? together : apart)
        .push_back({one.id, other.id, label_text(one, store.classes()), label_text(other, store.classes()),
                    tied,
                    !likeness.is_copy() ? "very alike, but not taken for copies"
                    : tied              ? "taken for copies, but only just"
                                        : "copies that this store keeps apart; ingest the images again"});
  }
  for (const auto* pairs : {&apart, &together})
    conflicts.insert(conflicts.end(), pairs->begin(), pairs->end());
  return conflicts;
}

std::array<Image, 3> side_by_side(const Store& store, const DoubtfulPair& pair, int max_side) {
  const int one = row_of(store, pair.first), other = row_of(store, pair.second);
  const Image first = limit_side(store.image(one), max_side),
              second = limit_side(store.image(other), max_side);
  return {first, second,
          laid_as(first, second, compare(store.fingerprint(one), store.fingerprint(other)).alignment)};
}

}  // namespace consilium::data
