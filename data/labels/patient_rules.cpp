#include "data/labels/patient_rules.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <format>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/parallel.h"
#include "data/labels/folders.h"
#include "data/text/pattern.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

using Ids = std::vector<std::pair<int, std::string>>;

// A folder with more images than this is no patient's, unless its name says so.
constexpr size_t most_films = 100;

struct Scheme {
  const char* rule;
  const char* pattern;
  enum Use {
    file_name,  // A patient, within a file's name.
    path,       // A patient, anywhere.
    doubtful,   // The same, if each has few images.
    tie,        // No patient, but a file name's part that copies or a study's films share.
  } use;
};

// The first that matches counts.
constexpr auto schemes = std::to_array<Scheme>({
    {"Roboflow's names", R"(^(.+)_[A-Za-z]{3,4}\.rf\.[0-9A-Za-z]{20,})", Scheme::tie},
    {"PadChest's names", R"(^(\d{25,})_)", Scheme::tie},
    {"BIDS names", R"((?:^|[/_])(sub-[A-Za-z]*\d[A-Za-z0-9]*))", Scheme::path},
    {"names that say so",
     R"((?i)^(?:.*[^a-z])?((?:patient|person|subject|paciente)[-_ #]?(?:id|no|nr)?)"
     R"((?:[-_ ]?(?=[0-9a-f]*[a-f]\d)[0-9a-f]{6,}|[-_ ][a-z]{1,2}\d+|[-_ #]*\d+)))",
     Scheme::path},
    {"MIMIC-CXR's names", R"((?:^|[/_])(p\d{8})[/_])", Scheme::path},
    {"BRAX's folders", R"((?:^|/)(id_[0-9a-f]{8}(?:-[0-9a-f]{8}){4})/)", Scheme::path},
    {"NIH's file names", R"((?:^|[^0-9A-Za-z])(\d{8})[_-]\d{3}(?:[^0-9A-Za-z]|$))", Scheme::file_name},
    {"Open-i's file names", R"(^(?:CXR)?(\d+)(?:_\d)?_IM-\d{4}-\d{4})", Scheme::file_name},
    {"Kermany's file names", R"(((?:NORMAL\d-)?IM-\d{4})-\d{4}(?!.*\.dcm$))", Scheme::file_name},
    {"Kermany's file names", R"((?:BACTERIA|VIRUS|NORMAL)-(\d+)-\d{4}(?:\D|$))", Scheme::file_name},
    {"Shenzhen's and Montgomery's file names", R"(((?:CHN|MCU)CXR_\d+)_\d)", Scheme::file_name},
    {"JSRT's file names", R"((JPC[LN]N\d{3}))", Scheme::file_name},
    {"short words for a patient",
     R"((?i)(?:^|[^a-z])((?:subj|sub|pat|pt|pid|mrn|case)[-_ ]?(?:id)?[-_ ]?\d+))", Scheme::doubtful},
});

// The date, with any time of day, that a name holds or is.
std::string date_in(std::string_view name) {
  static const Pattern within(
      R"((?<!\d)(?:(?:19|2[01])\d\d[-_. ]?(?:0[1-9]|1[0-2])[-_. ]?(?:0[1-9]|[12]\d|3[01]))"
      R"(|(?:0[1-9]|[12]\d|3[01])[-_. ]?(?:0[1-9]|[12]\d|3[01])[-_. ]?(?:19|20)\d\d))"
      R"((?:[-_T ]?[0-2]\d[-_.:]?[0-5]\d(?:[-_.:]?[0-5]\d)?)?(?!\d))");
  static const Pattern whole(
      R"((?i)(?:19[5-9]|20[0-3])\d(?:[-_. ]?(?:0[1-9]|1[0-2]|q[1-4]))?|[12]\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))"
      R"(|(?:\d\d?|20\d\d)[-_.]\d\d?[-_.](?:\d\d?|20\d\d))"
      R"(|[-_ \d]*(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?)"
      R"(|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)[-_ ,\d]*)");
  return whole.matches(name) ? std::string(name) : within.find(name);
}

// By chance, a few numbers look like anything.
bool is_most(size_t part, size_t all) { return 5 * part >= 4 * all; }

bool are_dates(const Ids& ids) {
  const auto is_date = [](const auto& claim) { return date_in(claim.second) == claim.second; };
  return is_most(std::ranges::count_if(ids, is_date), ids.size());
}

struct Sizes {
  size_t ids = 0;
  size_t typical = 0;  // How many images share an image's id: the median over images.
};

Sizes sizes_of(const Ids& ids) {
  std::unordered_map<std::string_view, size_t> images;
  for (const auto& [entry, id] : ids) ++images[id];
  std::vector<size_t> sizes;
  sizes.reserve(ids.size());
  for (const auto& [entry, id] : ids) sizes.push_back(images[id]);
  std::ranges::sort(sizes);
  return {images.size(), sizes.empty() ? 0 : sizes[(sizes.size() - 1) / 2]};
}

std::string_view file_name(const Entry& entry) {
  return std::string_view(entry.sample.id).substr(entry.sample.id.rfind('/') + 1);
}

bool fits(const Scheme& scheme, const Ids& ids, std::span<const Entry> entries) {
  if (ids.empty() || are_dates(ids)) return false;
  if (scheme.use == Scheme::doubtful) return sizes_of(ids).typical <= most_films;
  if (scheme.use != Scheme::file_name) return true;
  // Viewers export each patient's films as IM-0001-0001 and so on.
  std::unordered_set<std::string_view> names;
  for (const auto& [entry, id] : ids) names.insert(file_name(entries[entry]));
  return 2 * names.size() > ids.size();
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool has_digit(std::string_view name) { return std::ranges::any_of(name, is_digit); }
bool is_number(std::string_view name) { return std::ranges::all_of(name, is_digit); }

struct FolderName {
  std::string name, date;
  bool divides = false;  // A batch, a split, a site or a class.
};

// The folders of one depth and shape.
struct Level {
  std::vector<std::pair<int, const FolderName*>> members;  // With the position of an entry below it.
  size_t dated = 0, in_buckets = 0;
};

enum class Shape { numbered, four_digits, six_digits, eight_digits, dated, words };

// Numbers of a date's length go apart, so that they are all taken for dates or none is.
Shape shape_of(const FolderName& folder) {
  const size_t digits = is_number(folder.name) ? folder.name.size() : 0;
  if (digits == 4 || digits == 6 || digits == 8)
    return digits == 4 ? Shape::four_digits : digits == 6 ? Shape::six_digits : Shape::eight_digits;
  return !folder.date.empty() ? Shape::dated : has_digit(folder.name) ? Shape::numbered : Shape::words;
}

// As "p10" is for "p10000032", and "3f" for "3fa2c1.png".
bool is_bucket(std::string_view name, std::string_view below) {
  const auto goes_on = [&](size_t at) {
    return at < below.size() && std::isxdigit(static_cast<unsigned char>(below[at])) != 0;
  };
  return name.size() <= 4 && below.starts_with(name) && goes_on(name.size()) && goes_on(name.size() + 1);
}

class Levels {
 public:
  void add(const Entry& entry, int position) {
    const std::vector<std::string> parts = split_at(entry.path_below_source(), '/');
    int date_parts = 0;  // That may still follow.
    for (size_t depth = 0; depth + 1 < parts.size(); ++depth) {
      const FolderName& folder = named(parts[depth]);
      // The month and the day of 2021/03/07.
      const bool continues_date = date_parts > 0 && is_number(folder.name) && folder.name.size() <= 2;
      const bool starts_date = folder.date == folder.name && folder.name.size() < 8;
      date_parts = continues_date ? date_parts - 1 : !starts_date ? 0 : folder.name.size() == 4 ? 2 : 1;
      if (continues_date || folder.divides || folder.name == entry.label ||
          folder.name == entry.sample.source)
        continue;
      Level& level = levels_[{depth, shape_of(folder)}];
      level.members.emplace_back(position, &folder);
      level.dated += folder.date.empty() ? 0 : 1;
      level.in_buckets += is_bucket(folder.name, parts[depth + 1]) ? 1 : 0;
    }
  }

  // Each entry takes its outermost folder whose level holds patients.
  Ids patients(size_t entries) const {
    std::vector<bool> taken(entries);
    Ids all;
    for (const auto& [place, level] : levels_)
      for (auto& [entry, id] : patients_of(level, place.second, entries)) {
        if (!taken[entry]) all.emplace_back(entry, std::move(id));
        taken[entry] = true;
      }
    std::ranges::sort(all);
    return all;
  }

 private:
  const FolderName& named(const std::string& name) {
    static const Pattern divider(
        "(?i)(?:^|[^a-z])(?:train|test|val|valid|site|hospital|centre|center|class|grade|stage|group|cohort|"
        "covid-?19$)(?:[^a-z]|$)");
    const auto [place, is_new] = names_.try_emplace(name);
    if (is_new) place->second = {name, date_in(name), names_batch(name) || !divider.find(name).empty()};
    return place->second;
  }

  static Ids patients_of(const Level& level, Shape shape, size_t entries) {
    if (is_most(level.in_buckets, level.members.size())) return {};
    const bool dated = is_most(level.dated, level.members.size());
    Ids ids;
    for (const auto& [entry, folder] : level.members) {
      std::string id = folder->name;
      // What is left of "H0012_20210307" is the patient.
      if (dated) id.erase(id.find(folder->date), folder->date.size());
      if (!dated || has_digit(id)) ids.emplace_back(entry, std::move(id));
    }
    const Sizes sizes = sizes_of(ids);
    // Short numbers and words more often name batches and classes.
    const bool is_long = !ids.empty() && std::ranges::count_if(ids.back().second, is_digit) >= 3;
    const size_t most =
        std::clamp<size_t>(entries / (is_long ? 4 : 8), 4, shape == Shape::words ? 20 : most_films);
    return sizes.ids >= (shape == Shape::words ? 10 : 2) && sizes.typical <= most ? ids : Ids();
  }

  std::unordered_map<std::string, FolderName> names_;
  std::map<std::pair<size_t, Shape>, Level> levels_;
};

}  // namespace

std::vector<Claims> claims_of_schemes(std::span<const Entry> entries) {
  std::vector<Claims> all;
  std::vector<bool> taken(entries.size());
  for (const Scheme& scheme : schemes) {
    const Pattern pattern(scheme.pattern);
    const bool in_name = scheme.use == Scheme::file_name || scheme.use == Scheme::tie;
    std::vector<std::string> found(entries.size());
    parallel_for(entries.size(), [&](size_t i) {
      if (!taken[i]) found[i] = pattern.find(in_name ? file_name(entries[i]) : entries[i].sample.id);
    });
    Claims claims{scheme.rule, in_name ? scheme.rule : "", scheme.use != Scheme::tie};
    for (size_t i = 0; i < entries.size(); ++i)
      if (!found[i].empty() && (scheme.use != Scheme::doubtful || found[i] != entries[i].label))
        claims.ids.emplace_back(i, std::move(found[i]));
    if (!fits(scheme, claims.ids, entries)) continue;
    for (const auto& [entry, id] : claims.ids) taken[entry] = claims.names_patients;
    all.push_back(std::move(claims));
  }
  return all;
}

Claims claims_of_folders(std::span<const Entry> entries) {
  Levels levels;
  for (int position = 0; position < std::ssize(entries); ++position) levels.add(entries[position], position);
  return {.rule = "small folders", .ids = levels.patients(entries.size())};
}

std::string patient_pattern_hint(std::span<const Entry> entries) {
  constexpr size_t most_tried = 5000;
  std::vector<int> unknown;
  for (int i = 0; i < std::ssize(entries) && unknown.size() < most_tried; ++i)
    if (entries[i].sample.patient.empty()) unknown.push_back(i);
  for (const char* text : {"([^/_]+)_[^/]*$", "([^/-]+)-[^/]*$", "([^/_]+_[^/_]+)_[^/]*$", "([^/]+)_[^/_]*$",
                           "([^/]+)-[^/-]*$", R"(([^/]*\d)[A-Za-z]+\.\w+$)", R"(([^/]+?) ?\(\d+\)\.\w+$)"}) {
    const Pattern pattern(text);
    Ids ids;
    for (const int entry : unknown)
      if (std::string id = pattern.find(entries[entry].sample.id); !id.empty())
        ids.emplace_back(entry, std::move(id));
    const Sizes sizes = sizes_of(ids);
    const bool groups = sizes.ids >= 4 && 10 * sizes.ids <= 9 * ids.size() &&
                        sizes.typical <= std::min(most_films, unknown.size() / 4);
    if (groups && 2 * ids.size() >= unknown.size() && !are_dates(ids))
      return std::format("If '{}' is the patient of {}, give --patient-pattern '{}'.", ids[0].second,
                         entries[ids[0].first].sample.id, text);
  }
  return "";
}

}  // namespace consilium::data
