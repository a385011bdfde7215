#include "data/splits/splits.h"

#include <algorithm>
#include <format>
#include <set>
#include <unordered_set>

#include "base/error.h"
#include "data/splits/stratify.h"
#include "data/store/labels.h"

namespace consilium::data {
namespace {

using RowList = std::vector<int>;

// The rows to split, with all that the ways of splitting need.
struct Pool {
  std::span<const Sample> samples;
  std::span<const std::string> classes;
  const SplitOptions& options;
  RowList rows;

  RowList where(const auto& wanted) const {
    RowList found;
    std::ranges::copy_if(rows, std::back_inserter(found), [&](int row) { return wanted(samples[row]); });
    return found;
  }
  bool has_findings() const { return !samples.empty() && !samples[0].findings.empty(); }
  // For each class or finding, whether one of these rows has it.
  std::vector<bool> labels_in(const RowList& part) const {
    std::vector<bool> found(classes.size());
    for (const int row : part)
      for (const int label : labels_of(samples[row])) found[label] = true;
    return found;
  }
  Key key(std::string_view purpose) const { return Key(options.seed).with("split").with(purpose); }
};

RowList without(const RowList& rows, const RowList& unwanted) {
  RowList rest;
  std::ranges::set_difference(rows, unwanted, std::back_inserter(rest));
  return rest;
}

void check_options(const SplitOptions& options) {
  if (options.folds < 1)
    throw InputError(std::format("split.folds is {}; it must be 1 or more", options.folds));
  if (!(options.test >= 0 && options.test < 1))
    throw InputError(std::format("split.test is {}; it must be at least 0 and below 1", options.test));
  const bool folds_validate = options.folds > 1 && options.test > 0 && options.validation == 0;
  if (!(options.validation > 0 && options.validation < 1) && !folds_validate)
    throw InputError(std::format("split.validation is {}; it must lie between 0 and 1", options.validation));
}

void check_group_count(const Pool& pool, size_t needed) {
  std::unordered_set<std::string_view> groups;
  for (const int row : pool.rows) groups.insert(pool.samples[row].group);
  if (groups.size() < needed)
    throw InputError(
        std::format("the data have {} groups of patients or copies, and split.folds = {} needs {}",
                    groups.size(), pool.options.folds, needed));
}

void check_class_sizes(const Pool& pool, size_t needed) {
  std::vector<std::unordered_set<std::string_view>> groups(pool.classes.size());
  std::vector<int> images(pool.classes.size());
  for (const int row : pool.rows) {
    groups[pool.samples[row].label].insert(pool.samples[row].group);
    ++images[pool.samples[row].label];
  }
  for (size_t label = 0; label < groups.size(); ++label) {
    if (groups[label].size() >= needed) continue;
    const std::string tied = groups[label].size() == images[label]
                                 ? ""
                                 : std::format(" in {} groups of patients or copies", groups[label].size());
    throw InputError(
        std::format("the class '{0}' is too small: it has {1} images{2}, and split.folds = {3} needs {4}. "
                    "Use fewer folds, or ingest with --map '{0}=CLASS' to merge it "
                    "or --map '{0}=' to leave it out",
                    pool.classes[label], images[label], tied, pool.options.folds, needed));
  }
}

// Takes `share` out of `rows`.
RowList cut(const Pool& pool, RowList& rows, double share, Key key) {
  auto parts = stratify(pool.samples, rows, {1 - share, share}, key);
  rows = std::move(parts[0]);
  return std::move(parts[1]);
}

void cut_validation(const Pool& pool, Fold& fold, size_t number) {
  if (pool.options.validation == 0)
    throw InputError("split.validation is 0, and this split has no validation part of its own; give a share");
  fold.validation = cut(pool, fold.train, pool.options.validation, pool.key("validation").with(number));
}

// Drops the rows whose group is also on a side further from training, and says so.
void repair(const Pool& pool, Fold& fold, std::string_view name, Splits& splits) {
  std::unordered_set<std::string_view> held_out;
  size_t dropped = 0;
  for (RowList* part : {&fold.test, &fold.validation, &fold.train}) {
    dropped += std::erase_if(*part, [&](int row) { return held_out.contains(pool.samples[row].group); });
    for (const int row : *part) held_out.insert(pool.samples[row].group);
  }
  if (dropped > 0)
    splits.notes.push_back(
        std::format("{} leaks: {} images were dropped from its training side, because a copy or the same "
                    "patient is held out.",
                    name, dropped));
}

Splits split_by_folds(const Pool& pool) {
  const size_t count = pool.options.folds;
  const double test_share = count == 1 && pool.options.test == 0 ? 0.2 : pool.options.test;
  const size_t needed = test_share > 0 ? std::max<size_t>(count + 1, 3) : count == 2 ? 4 : count;
  (pool.has_findings() ? check_group_count : check_class_sizes)(pool, needed);
  RowList rest = pool.rows;
  const RowList test = test_share > 0 ? cut(pool, rest, test_share, pool.key("test")) : RowList();
  Splits splits;
  for (const RowList& part : stratify(pool.samples, rest, std::vector(count, 1.0), pool.key("folds"))) {
    Fold fold = count == 1     ? Fold{rest, {}, test}
                : test.empty() ? Fold{without(rest, part), {}, part}
                               : Fold{without(rest, part), part, test};
    if (fold.validation.empty()) cut_validation(pool, fold, splits.folds.size());
    splits.folds.push_back(std::move(fold));
  }
  return splits;
}

Splits split_as_given(const Pool& pool) {
  const auto named = [&](std::string_view name) {
    return pool.where([&](const Sample& sample) { return sample.split == name; });
  };
  Fold fold{named("train"), named("validation"), named("test")};
  Splits splits;
  splits.notes.emplace_back(
      "The data came with a split, which is used as the only fold; split.by = \"folds\" cross-validates "
      "instead.");
  if (const size_t count = named("").size(); count > 0)
    splits.notes.push_back(
        std::format("{} images are in no part of the given split and are not used.", count));
  repair(pool, fold, "The given split", splits);
  if (fold.test.empty()) {
    std::swap(fold.test, fold.validation);
    splits.notes.emplace_back("It has no test part, so its validation part is the test set.");
  }
  if (fold.validation.empty()) cut_validation(pool, fold, 0);
  splits.folds.push_back(std::move(fold));
  return splits;
}

Splits split_by_source(const Pool& pool) {
  std::set<std::string> sources;
  for (const int row : pool.rows) sources.insert(pool.samples[row].source);
  if (sources.size() < 2)
    throw InputError(
        "split.by = \"source\" needs several sources; ingest several folders, or use --source-column");
  Splits splits;
  for (const std::string& source : sources) {
    const RowList test = pool.where([&](const Sample& sample) { return sample.source == source; });
    Fold fold{without(pool.rows, test), {}, test};
    const size_t number = splits.folds.size();
    splits.notes.push_back(std::format("Fold {} tests on the source '{}'.", number, source));
    repair(pool, fold, std::format("Fold {}", number), splits);
    cut_validation(pool, fold, number);
    splits.folds.push_back(std::move(fold));
  }
  return splits;
}

Splits split_from_file(const Pool& pool) {
  Splits splits{read_splits(pool.options.from, pool.samples)};
  std::vector<bool> unused(pool.samples.size());
  for (const int row : pool.rows) unused[row] = true;
  const std::vector<bool> allowed = unused;
  for (size_t number = 0; number < splits.folds.size(); ++number) {
    Fold& fold = splits.folds[number];
    for (RowList* part : {&fold.train, &fold.validation, &fold.test}) {
      std::erase_if(*part, [&](int row) { return !allowed[row]; });
      for (const int row : *part) unused[row] = false;
    }
    repair(pool, fold, std::format("Fold {} of the reused split", number), splits);
    if (fold.validation.empty()) cut_validation(pool, fold, number);
  }
  if (const auto count = std::count(unused.begin(), unused.end(), true); count > 0)
    splits.notes.push_back(std::format("{} images are not in the reused split and are not used.", count));
  return splits;
}

Splits split_as_suits(const Pool& pool) {
  const size_t trained = pool.where([](const Sample& sample) { return sample.split == "train"; }).size();
  const size_t given = pool.where([](const Sample& sample) { return !sample.split.empty(); }).size();
  const bool has_both_sides = trained > 0 && trained < given;
  // A few blank cells must not put a given test set into training.
  if (has_both_sides && 10 * given >= 9 * pool.rows.size()) return split_as_given(pool);
  Splits splits = split_by_folds(pool);
  if (has_both_sides)
    splits.notes.push_back(std::format(
        "Only {} of {} images came with a split, so it is not used; split.by = \"given\" uses just those.",
        given, pool.rows.size()));
  return splits;
}

Splits split(const Pool& pool) {
  if (!pool.options.from.empty()) return split_from_file(pool);
  const std::vector<std::pair<std::string, Splits (*)(const Pool&)>> ways = {{"auto", split_as_suits},
                                                                             {"folds", split_by_folds},
                                                                             {"given", split_as_given},
                                                                             {"source", split_by_source}};
  std::vector<std::string> names;
  for (const auto& [name, way] : ways) {
    if (name == pool.options.by) return way(pool);
    names.push_back(name);
  }
  throw unknown_name("split.by", pool.options.by, names);
}

void check_fold(const Pool& pool, size_t number, Splits& splits) {
  const Fold& fold = splits.folds[number];
  for (const auto& [name, part] :
       {std::pair("test", &fold.test), {"training", &fold.train}, {"validation", &fold.validation}})
    if (part->empty())
      throw InputError(std::format("fold {} has no {} images; see 'consilium audit', and the study's [split]",
                                   number, name));
  if (pool.has_findings()) return;
  const std::vector<bool> trained = pool.labels_in(fold.train);
  for (size_t label = 0; label < trained.size(); ++label)
    if (!trained[label])
      splits.notes.push_back(
          std::format("Fold {} has no training image of the class '{}'.", number, pool.classes[label]));
}

void note_rare_findings(const Pool& pool, Splits& splits) {
  constexpr size_t most_named = 20;
  std::set<size_t> rare;
  for (const Fold& fold : splits.folds) {
    const std::vector<bool> trained = pool.labels_in(fold.train), tested = pool.labels_in(fold.test);
    for (size_t finding = 0; finding < trained.size(); ++finding)
      if (!trained[finding] || !tested[finding]) rare.insert(finding);
  }
  if (rare.empty()) return;
  std::string names;
  size_t named = 0;
  for (const size_t finding : rare)
    if (named++ < most_named) names += (names.empty() ? "'" : ", '") + pool.classes[finding] + "'";
  if (rare.size() > most_named) names += std::format(" and {} more", rare.size() - most_named);
  splits.notes.push_back(std::format(
      "Too few patients have {} for every fold to have a positive image both to train and to test on.",
      names));
}

}  // namespace

Splits make_splits(std::span<const Sample> samples, std::span<const std::string> classes,
                   const SplitOptions& options) {
  check_options(options);
  Pool pool{samples, classes, options};
  if (classes.size() == 1 && !pool.has_findings())
    throw InputError(
        "the data have only the class '" + classes[0] +
        "', and training needs two; name the folder that holds the class folders, or add another source");
  const std::set<int> excluded(options.exclude.begin(), options.exclude.end());
  for (size_t row = 0; row < samples.size(); ++row)
    if (!excluded.contains(row)) pool.rows.push_back(row);
  Splits splits = split(pool);
  for (size_t number = 0; number < splits.folds.size(); ++number) check_fold(pool, number, splits);
  if (pool.has_findings()) note_rare_findings(pool, splits);
  return splits;
}

}  // namespace consilium::data
