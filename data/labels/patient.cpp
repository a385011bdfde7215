#include "data/labels/patient.h"

#include <regex>
#include <unordered_map>

#include "base/digest.h"
#include "base/error.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

void apply_pattern(std::vector<Entry>& entries, const std::string& pattern) try {
  const std::regex expression(pattern);
  bool matched = false;
  for (Entry& entry : entries) {
    std::smatch match;
    if (!std::regex_search(entry.sample.id, match, expression)) continue;
    std::string id = match.str(match.size() > 1 ? 1 : 0);
    for (size_t group = 2; group < match.size(); ++group) id += "/" + match.str(group);
    if (entry.sample.patient.empty()) entry.sample.patient = patient_hash(entry.sample.source, id);
    matched = true;
  }
  if (!matched && !entries.empty())
    throw InputError("--patient-pattern '" + pattern + "' matches no path; the first is " +
                     entries[0].sample.id);
} catch (const std::regex_error& error) {
  throw InputError("--patient-pattern '" + pattern + "' is not a regular expression: " + error.what());
}

// The folders above an image, outermost first, each as a path.
std::vector<std::string_view> folders_above(std::string_view id) {
  std::vector<std::string_view> folders;
  for (size_t end = id.find('/'); end != std::string_view::npos; end = id.find('/', end + 1))
    folders.push_back(id.substr(0, end));
  return folders;
}

void guess(std::vector<Entry>& entries) {
  const std::regex named(R"((?:^|[^a-z])((?:patient|person|subject|sub|pat|pt)[-_ ]?(?:id)?[-_ ]?\d+))",
                         std::regex::icase);
  const std::regex numbered(R"((?:[a-z]|id|pid|mrn|case)?[-_ ]?\d+)", std::regex::icase);
  std::unordered_map<std::string_view, int> images;
  for (const Entry& entry : entries)
    for (const std::string_view folder : folders_above(entry.sample.id)) ++images[folder];
  // A numbered folder with more images than this is a batch, a class or a year.
  const size_t most_images = std::clamp<size_t>(entries.size() / 8, 4, 100);
  const auto patient_of = [&](const Entry& entry) -> std::string {
    if (std::smatch match; std::regex_search(entry.sample.id, match, named)) return match.str(1);
    for (const std::string_view folder : folders_above(entry.sample.id)) {
      std::string name(folder.substr(folder.rfind('/') + 1));
      if (images[folder] > most_images || name == entry.label || name == entry.sample.source) continue;
      if (std::regex_match(name, numbered)) return name;
    }
    return "";
  };
  for (Entry& entry : entries) {
    entry.patient_is_guess = entry.sample.patient.empty();
    if (entry.patient_is_guess) entry.sample.patient = patient_hash(entry.sample.source, patient_of(entry));
  }
}

}  // namespace

std::string patient_hash(std::string_view source, std::string_view id) {
  const auto key = patient_key(id);
  return key ? digest(ascii_key(source) + '\0' + *key).substr(0, 16) : "";
}

void patients_from_paths(std::vector<Entry>& entries, const std::string& pattern) {
  if (pattern.empty())
    guess(entries);
  else if (pattern != "none")
    apply_pattern(entries, pattern);
}

}  // namespace consilium::data
