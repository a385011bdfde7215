#include "run/preview.h"

#include <fcntl.h>

#include <algorithm>

#include "base/parallel.h"
#include "base/temporary_folder.h"
#include "cluster/worker_program.h"
#include "run/run_folder.h"
#include "run/study_job.h"

namespace consilium::run {
namespace {

fs::path png_path(const fs::path& folder, const data::Sample& sample) {
  return folder / (sample.id + ".png");
}

void check_output(const data::Store& store, const fs::path& folder) {
  check_output_folder(folder);
  // A later run on that folder would take the pictures for further images.
  if (std::ranges::all_of(store.samples(),
                          [&](const auto& sample) { return fs::exists(folder / sample.id); }))
    throw InputError(folder.string() + " holds the images themselves; name another folder with -o");
}

const study::Member& chosen_member(const study::Study& study, const std::string& name) {
  std::vector<std::string> names;
  for (const study::Member& member : study.members) {
    if (name.empty() ? member.is_network() && !member.is_clinical()
                     : name == member.name || name == member.table)
      return member;
    names.push_back(member.name);
  }
  if (name.empty()) return study.members.front();
  throw unknown_name("member", name, names);
}

}  // namespace

std::vector<int> spread_rows(const data::Store& store, size_t limit) {
  const size_t images = store.samples().size();
  std::vector<int> rows(limit > 0 ? std::min(limit, images) : images);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<int>(i * images / rows.size());
  return rows;
}

void preview_stored(const data::Store& store, const std::vector<int>& rows, const fs::path& folder) {
  check_output(store, folder);
  parallel_for(rows.size(), [&](size_t i) {
    data::write_png(png_path(folder, store.samples()[rows[i]]), store.image(rows[i]));
  });
}

void preview_augmented(const data::Store& store, const std::vector<int>& rows, study::Study study,
                       const std::string& member, const fs::path& folder) {
  check_output(store, folder);
  const std::string name = chosen_member(study, member).name;
  // Augmentation depends on neither, so weights need not be at hand, nor classes be found.
  for (study::Member& each : study.members) {
    each.weights = "none";
    each.positive.clear();
  }
  const std::vector<data::Fold> folds = {{.train = rows}};
  StudyJob made = make_job(study, store.samples(), store.classes(), folds, {}, {}, store.columns());
  const TemporaryFolder temporary;
  made.job.run = made.job.scratch = temporary.path();
  const auto fit = std::ranges::find(made.job.fits, name, &study::Fit::member);
  fs::path pixels = study::pixels_path(made.job, fit->height, fit->width, fit->preprocess);
  data::write_pixels(store, made.rows, fit->height, fit->width, pixels, fit->preprocess);
  if (fit->neural) {
    const fs::path work_file = temporary.path() / "work.json";
    study::write_work(work_file, {temporary.path(), study.resources, {made.job}});
    pixels = temporary.path() / "augmented";
    cluster::ask_worker({"preview", work_file, std::to_string(fit - made.job.fits.begin()), pixels});
  }
  const File file(pixels, O_RDONLY);
  const size_t bytes = static_cast<size_t>(fit->height) * fit->width;
  parallel_for(made.rows.size(), [&](size_t i) {
    data::Image image{fit->height, fit->width, std::vector<uint8_t>(bytes)};
    file.read_at(i * bytes, image.pixels.data(), bytes);
    data::write_png(png_path(folder, store.samples()[made.rows[i]]), image);
  });
}

}  // namespace consilium::run
