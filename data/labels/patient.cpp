#include "data/labels/patient.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>
#include <unordered_map>

#include "base/digest.h"
#include "base/error.h"
#include "data/images/dicom_tags.h"
#include "data/labels/group_finder.h"
#include "data/labels/patient_rules.h"
#include "data/labels/ties.h"
#include "data/text/pattern.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

Claims claims_by(std::span<const Entry> entries, std::string rule,
                 const std::function<std::string(const Entry&)>& id_of) {
  Claims claims{std::move(rule)};
  for (int i = 0; i < std::ssize(entries); ++i)
    if (std::string id = id_of(entries[i]); !id.empty()) claims.ids.emplace_back(i, std::move(id));
  return claims;
}

Claims claims_of_pattern(std::span<const Entry> entries, const std::string& text) {
  const Pattern pattern(text, "--patient-pattern");
  Claims claims = claims_by(entries, "--patient-pattern",
                            [&](const Entry& entry) { return pattern.find(entry.sample.id); });
  if (claims.ids.empty())
    throw InputError("--patient-pattern '" + text + "' matches no path; the first is " +
                     entries[0].sample.id);
  return claims;
}

// Whether folders hold many known patients each, or cut across them. Ids that never repeat may be a film's
// own, which anonymisers make, and so prove less.
bool are_batches(const Claims& folders, std::span<const Entry> entries) {
  std::set<std::string_view> names, patients;
  std::set<std::pair<std::string_view, std::string_view>> pairs;
  size_t known = 0;
  for (const auto& [entry, folder] : folders.ids) {
    if (entries[entry].sample.patient.empty()) continue;
    ++known;
    names.insert(folder);
    patients.insert(entries[entry].sample.patient);
    pairs.emplace(folder, entries[entry].sample.patient);
  }
  const bool cut_across = pairs.size() > 1.2 * patients.size() && pairs.size() > 1.5 * names.size();
  return cut_across || pairs.size() > names.size() * (patients.size() < known ? 6 : 20);
}

enum class Origin { table, tag, path };

class Patients {
 public:
  explicit Patients(Intake& intake) : intake_(intake), entries_(intake.entries), ties_(entries_.size()) {
    for (const Entry& entry : entries_) ++images_[entry.home];
  }

  // Earlier claims name a patient, and later ones only tie.
  void add(const Claims& claims, Origin origin) {
    std::map<std::pair<std::string_view, std::string>, std::vector<size_t>> by_id;
    for (size_t i = 0; i < claims.ids.size(); ++i) {
      const Entry& entry = entries_[claims.ids[i].first];
      const std::string_view scope = origin == Origin::table ? entry.set : entry.home;
      if (std::string key = id_key(claims.ids[i].second); !key.empty())
        by_id[{scope, std::move(key)}].push_back(i);
    }
    size_t images = 0, ids = 0;
    const std::vector<size_t>* example = nullptr;
    for (const auto& [id, members] : by_id) {
      if (is_everyones(claims, members)) continue;
      for (const size_t member : members) claim(claims, origin, member, members[0]);
      images += members.size();
      ++ids;
      if (example == nullptr || (example->size() == 1 && members.size() > 1)) example = &members;
    }
    if (example == nullptr) return;
    intake_.notes.push_back(std::format("{} {}: {} for {} images, such as {}.",
                                        claims.names_patients ? "Patients come from" : "Images are tied by",
                                        claims.rule, ids, images, example_text(claims, origin, *example)));
  }

  void finish() {
    for (size_t i = 0; i < entries_.size(); ++i)
      entries_[i].sample.patient = entries_[ties_.root(i)].sample.patient;
  }

 private:
  // A few images may well be one patient's. No patient has hundreds.
  bool is_everyones(const Claims& claims, const std::vector<size_t>& members) {
    constexpr size_t few = 5, hundreds = 500;
    const Entry& first = entries_[claims.ids[members[0]].first];
    const auto is_at_home = [&](size_t member) {
      return entries_[claims.ids[member].first].home == first.home;
    };
    const size_t at_home = std::ranges::count_if(members, is_at_home);
    if (members.size() <= hundreds && (at_home <= few || 10 * at_home < 9 * images_.at(first.home)))
      return false;
    intake_.notes.push_back(std::format("{} images, such as {}, have one id in {}, so it is taken for none.",
                                        members.size(), first.sample.id, claims.rule));
    return true;
  }

  void claim(const Claims& claims, Origin origin, size_t member, size_t first) {
    const auto& [position, id] = claims.ids[member];
    Entry& entry = entries_[position];
    Sample& sample = entry.sample;
    if (!claims.names_patients) {
      sample.group = entries_[claims.ids[first].first].sample.id;
      return;
    }
    const bool is_of_set = origin == Origin::table && sample.source == entry.home;
    if (sample.patient.empty())
      sample.patient = patient_hash(is_of_set ? entry.set : sample.source, claims.space + id);
    ties_.tie(position, claims.ids[first].first);
  }

  // An id from a table or a tag stays out of the store.
  std::string example_text(const Claims& claims, Origin origin, const std::vector<size_t>& members) const {
    const auto image = [&](size_t member) { return entries_[claims.ids[member].first].sample.id; };
    const std::string images = image(members[0]) + (members.size() > 1 ? " and " + image(members[1]) : "");
    return (origin == Origin::path ? "'" + valid_text(claims.ids[members[0]].second) + "'" : "one") +
           " for " + images;
  }

  Intake& intake_;
  std::vector<Entry>& entries_;
  Ties ties_;
  std::unordered_map<std::string, size_t> images_;  // By home.
};

void add_guesses(Patients& patients, std::span<const Entry> entries) {
  std::vector<bool> named(entries.size());
  for (const Claims& claims : claims_of_schemes(entries)) {
    patients.add(claims, Origin::path);
    for (const auto& [entry, id] : claims.ids)
      named[entry] = named[entry] || (claims.names_patients && !entries[entry].sample.patient.empty());
  }
  if (std::find(named.begin(), named.end(), false) == named.end()) return;
  Claims folders = claims_of_folders(entries);
  std::erase_if(folders.ids, [&](const auto& claim) { return named[claim.first]; });
  if (!are_batches(folders, entries)) patients.add(folders, Origin::path);
}

}  // namespace

std::string patient_hash(std::string_view source, std::string_view id) {
  const auto key = patient_key(id);
  return key ? digest(ascii_key(source) + '\0' + *key).substr(0, 16) : "";
}

void settle_patients(Intake& intake, const std::string& pattern) {
  const std::span<const Entry> entries = intake.entries;
  if (entries.empty()) return;
  Patients patients(intake);
  patients.add(claims_by(entries, "the column '" + intake.patient_column + "'", &Entry::patient_cell),
               Origin::table);
  if (!pattern.empty() && pattern != "none") patients.add(claims_of_pattern(entries, pattern), Origin::path);
  patients.add(claims_by(entries, "DICOM tags",
                         [](const Entry& entry) { return entry.dicom ? entry.dicom->patient : ""; }),
               Origin::tag);
  if (pattern.empty()) add_guesses(patients, entries);
  patients.finish();
  if (intake.patient_hint.empty() && pattern.empty()) intake.patient_hint = patient_pattern_hint(entries);
}

}  // namespace consilium::data
