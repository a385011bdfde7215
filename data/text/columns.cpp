#include "data/text/columns.h"

#include <algorithm>
#include <map>
#include <vector>

#include "base/error.h"
#include "data/text/spelling.h"

namespace consilium::data {
namespace {

// As spelling keys, the likeliest first. RSNA's images are named by their patient.
const std::map<std::string, std::string_view> usual_names = {
    {"image",
     "path filepath imagepath imgpath filename file imagefile imagefilename imagename imageindex imageid "
     "img xrayimagename dicomid sopinstanceuid imgid imgname fname fileid dicompath pngpath pathtoimage "
     "id name patientid"},
    {"study",
     "seriesinstanceuid seriesuid seriesid studyinstanceuid studyuid studyid accessionnumber accessionno "
     "accession examid exam studypath folder foldername directory dir"},
    {"label", "labels class classname finding findings findinglabel findinglabels diagnosis target category"},
    {"patient",
     "patientid patientno patientnumber subjectid subject personid pid mrn caseid patientnr patientnum "
     "patient# patientcode patientkey patientidentifier patientuid patientmrn topatientid anonpatientid "
     "anonid deidpatientid anonmrn patid patno ptid idpatient subjid subj subjectno subjectnumber "
     "usubjid participantid participant person medicalrecordnumber hospitalnumber nhsnumber empi caseno "
     "casenumber patientname"},
    {"source", "datasource hospital site institution centre center dataset"},
    {"view", "viewposition projection ap/pa viewpositiondicom"},
    {"split", "subset partition datasettype set"},
    {"sex", "gender patientsex patientgender patientsexdicom patient'ssex"},
    {"age", "patientage patient'sage patientagedicom"},
};

}  // namespace

std::optional<size_t> find_column(std::span<const std::string> header, std::string_view name) {
  const std::string key = spelling_key(name);
  const auto usual = usual_names.find(key);
  std::vector<std::string> keys(header.size()), wanted = {key};
  std::ranges::transform(header, keys.begin(), spelling_key);
  if (usual != usual_names.end()) std::ranges::move(split_at(usual->second, ' '), std::back_inserter(wanted));
  for (const std::string& candidate : wanted)
    if (const auto found = std::ranges::find(keys, candidate); found != keys.end())
      return found - keys.begin();
  return {};
}

bool is_usual_name(const std::string& column, std::string_view name) {
  return find_column(std::span(&column, 1), name).has_value();
}

size_t column_named(std::span<const std::string> header, std::string_view name) {
  if (const auto found = find_column(header, name)) return *found;
  throw unknown_name("column", name, header);
}

}  // namespace consilium::data
