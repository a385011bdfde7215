#include <algorithm>
#include <format>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/csv.h"
#include "data/text/columns.h"
#include "data/text/spelling.h"
#include "ensemble/label_cells.h"
#include "ensemble/prediction_files.h"
#include "statistics/labels.h"

namespace consilium::ensemble {
namespace {

constexpr size_t most_models = 1000, most_folds = 1000;

enum Split { validation, test, train };
constexpr std::array<std::string_view, 3> split_names = {"validation", "test", "train"};

std::string as_written(std::string_view name) { return std::string(name); }

// Numbers names in the order in which they first appear. Names with one key are one name.
class Numbering {
 public:
  explicit Numbering(std::string (*key)(std::string_view) = as_written) : key_(key) {}

  int operator()(std::string_view name) {
    // Rows mostly repeat the last name, or follow the order of an earlier model's rows.
    for (const size_t guess : {last_, last_ + 1})
      if (guess < names.size() && names[guess] == name) return last_ = guess;
    const auto [entry, added] = numbers_.try_emplace(key_(name), names.size());
    if (added) names.emplace_back(name);
    return last_ = entry->second;
  }

  std::vector<std::string> names;

 private:
  std::string (*key_)(std::string_view);
  std::unordered_map<std::string, size_t> numbers_;
  size_t last_ = 0;
};

// One model's rows in one fold and split, as the file has them.
struct Block {
  std::vector<int> images;
  statistics::Probabilities probabilities;
};

bool is_header(CsvReader::Row row) {
  const std::vector<std::string> names(row.begin(), row.end());
  return data::find_spelling(names, "id") && data::find_spelling(names, "model");
}

// Empty for a cell that names nobody.
std::string patient_key(std::string_view cell) {
  const auto key = data::patient_key(data::folded(cell));
  return key ? "#" + *key : "";
}

bool same_value(std::string_view a, std::string_view b) {
  return data::spelling_key(a) == data::spelling_key(b) || (data::is_missing(a) && data::is_missing(b));
}

class TableReader {
 public:
  explicit TableReader(const fs::path& path) : path_(path), csv_(path, is_header) { find_columns(); }

  statistics::Predictions read(std::optional<targets::Link> link) {
    while (csv_.next()) read_row();
    if (blocks_.empty()) throw failure("there are no validation or test rows");
    result_.targets = label_cells_->targets(labels_, checked(link.value_or(likely_link())));
    std::vector<int> order(folds_.names.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int k) { return std::pair(folds_.names[k].size(), folds_.names[k]); });
    for (const auto& name : models_.names) result_.models.push_back({name});
    for (const int fold : order) gather_fold(fold);
    drop_varying_columns();
    return std::move(result_);
  }

 private:
  InputError failure(const std::string& cause) const { return InputError(path_.string() + ": " + cause); }

  targets::Link likely_link() const {
    const bool findings =
        label_cells_->needs_findings() || (label_cells_->objection() && 2 * other_sums_ > rows_);
    return findings ? targets::Link::sigmoid : targets::Link::softmax;
  }

  targets::Link checked(targets::Link link) const {
    if (link == targets::Link::sigmoid) {
      for (const std::string& name : result_.classes)
        if (name.find(statistics::finding_separator) != std::string::npos)
          throw failure("the finding '" + name +
                        "' has a '|' in its name, which parts the findings of a label");
      return link;
    }
    const std::string remedy = ". If the columns are independent findings, give --findings";
    if (result_.classes.size() < 2)
      throw failure("it needs a column p_<class> for each of at least 2 classes" + remedy);
    for (const auto& objection : {label_cells_->objection(), other_sum_})
      if (objection) throw InputError(objection->what() + remedy);
    return link;
  }

  size_t column(std::string_view name) const {
    if (const auto found = data::find_spelling(csv_.header(), name)) return *found;
    throw failure(unknown_name("column", name, csv_.header()).what());
  }

  // Names go into JSON and SVG, which other bytes would break.
  void check_text(std::string_view name) const {
    if (const std::string valid = data::valid_text(name); valid != name)
      throw csv_.error("'" + valid + "' is not UTF-8; save the table as 'CSV UTF-8'");
  }

  void find_columns() {
    model_ = column("model");
    split_ = column("split");
    id_ = column("id");
    const size_t label = column("label");
    const auto unknown = data::find_spelling(csv_.header(), unknown_column);
    fold_ = data::find_spelling(csv_.header(), "fold");
    group_ = data::find_spelling(csv_.header(), "group");
    if (!group_) group_ = data::find_column(csv_.header(), "patient");
    const std::vector<std::optional<size_t>> known = {model_, split_, id_, label, unknown, fold_, group_};
    for (size_t c = 0; c < csv_.header().size(); ++c) {
      const std::string& name = csv_.header()[c];
      if (name.empty()) continue;
      if (std::ranges::count(csv_.header(), name) > 1) throw failure("two columns are named '" + name + "'");
      if (std::ranges::count(known, c) > 0) continue;
      if (name.size() > 2 && same_name(name.substr(0, 2), "p_")) {
        check_text(name);
        probabilities_.push_back(c);
        result_.classes.push_back(name.substr(2));
      } else {
        kept_.push_back(c);
        result_.columns.push_back(data::valid_text(name));
      }
    }
    varies_.resize(kept_.size());
    if (probabilities_.empty() || probabilities_.size() > targets::most_classes)
      throw failure(
          std::format("it needs a column p_<class> for each of 2 to {} classes or findings, and has {}",
                      targets::most_classes, probabilities_.size()));
    label_cells_.emplace(result_.classes, label, unknown);
  }

  std::string_view filled(size_t column) const {
    if (csv_[column].empty()) throw csv_.error("the cell in column '" + csv_.header()[column] + "' is empty");
    return csv_[column];
  }

  Split read_split() const {
    auto found = std::ranges::find(split_names, csv_[split_]);
    if (found == split_names.end()) found = std::ranges::find(split_names, data::split_named(csv_[split_]));
    if (found == split_names.end())
      throw csv_.error(std::format("the split '{}' is not train, validation or test", csv_[split_]));
    return static_cast<Split>(found - split_names.begin());
  }

  // A patient goes under the first spelling of their id.
  std::string read_patient() {
    if (!group_ || patient_key(csv_[*group_]).empty()) return "";
    const int number = patients_(csv_[*group_]);
    return patients_.names[number];
  }

  int read_image() {
    const int index = ids_(filled(id_));
    const LabelCells::Label* label = &label_cells_->read(csv_);
    if (index == result_.images.size()) {
      statistics::ImageRecord& image =
          result_.images.emplace_back(statistics::ImageRecord{ids_.names[index], read_patient()});
      labels_.push_back(label);
      for (const size_t column : kept_) image.values.push_back(data::valid_text(csv_[column]));
      return index;
    }
    const statistics::ImageRecord& image = result_.images[index];
    const bool relabelled = labels_[index] != label && *labels_[index] != *label;
    if (relabelled || (group_ && image.group != csv_[*group_] && image.group != read_patient()))
      throw csv_.error(
          std::format("image '{}' has another {} on an earlier row; "
                      "an id must name one image in all folds and splits",
                      image.id, relabelled ? "label" : "patient"));
    for (size_t c = 0; c < kept_.size(); ++c)
      if (!varies_[c] && image.values[c] != csv_[kept_[c]])
        varies_[c] = !same_value(image.values[c], data::valid_text(csv_[kept_[c]]));
    return index;
  }

  void read_probabilities(statistics::Probabilities& into) {
    double sum = 0;
    for (const size_t column : probabilities_) {
      const double value = csv_.number(column);
      if (value < 0 || value > 1 + 1e-6)
        throw csv_.error(
            std::format("{} in column '{}' is no probability: "
                        "give values from 0 to 1, not logits or percentages",
                        csv_[column], csv_.header()[column]));
      sum += into.emplace_back(std::min(value, 1.0));
    }
    ++rows_;
    // Allows for values that were rounded to two decimals.
    if (std::abs(sum - 1) > std::min(0.0051 * probabilities_.size(), 0.1) && other_sums_++ == 0)
      other_sum_ = csv_.error(std::format("the probabilities add up to {:.4g}, not 1", sum));
  }

  void read_row() {
    // Files that were joined end to end repeat their header.
    if (csv_[split_] == csv_.header()[split_]) return;
    const Split split = read_split();
    if (split == train) return;
    const int model = models_(filled(model_)), fold = folds_(fold_ ? filled(*fold_) : "0");
    if (model >= most_models || fold >= most_folds)
      throw csv_.error(std::format("the limits are {} models and {} folds", most_models, most_folds));
    Block& block = blocks_[{fold, split, model}];
    if (block.images.empty()) check_text(models_.names[model]);
    block.images.push_back(read_image());
    read_probabilities(block.probabilities);
  }

  // Puts every model's rows in the order of the ids, and returns those images.
  std::vector<int> gather_split(int fold, Split split) {
    std::vector<int> images, position(result_.images.size(), -1);
    for (int model = 0; model < result_.models.size(); ++model)
      for (const int image : blocks_[{fold, split, model}].images)
        if (std::exchange(position[image], 0) < 0) images.push_back(image);
    std::ranges::sort(images, {}, [&](int image) { return std::string_view(ids_.names[image]); });
    for (size_t row = 0; row < images.size(); ++row) position[images[row]] = row;

    const size_t classes = result_.classes.size();
    for (int m = 0; m < result_.models.size(); ++m) {
      const Block block = std::move(blocks_[{fold, split, m}]);
      statistics::Scores& scores = result_.models[m].folds.back();
      statistics::Probabilities& ordered = split == test ? scores.test : scores.validation;
      ordered.resize(images.size() * classes);
      std::vector<int> seen(images.size());
      for (size_t row = 0; row < block.images.size(); ++row) {
        const int place = position[block.images[row]];
        ++seen[place];
        std::copy_n(&block.probabilities[row * classes], classes, &ordered[place * classes]);
      }
      if (const auto odd = std::ranges::find_if(seen, [](int rows) { return rows != 1; }); odd != seen.end())
        throw failure(
            std::format("model '{}' has {} {} rows for image '{}' in fold {}; "
                        "every model needs exactly one for each of the fold's images",
                        models_.names[m], *odd == 0 ? "no" : std::to_string(*odd), split_names[split],
                        ids_.names[images[odd - seen.begin()]], folds_.names[fold]));
    }
    return images;
  }

  void gather_fold(int number) {
    for (statistics::Model& model : result_.models) model.folds.emplace_back();
    const statistics::Fold& fold = result_.folds.emplace_back(
        statistics::Fold{gather_split(number, validation), gather_split(number, test), folds_.names[number]});
    if (fold.test.empty()) throw failure("fold " + fold.name + " has no test rows");
    std::vector<bool> tested(result_.images.size());
    for (const int image : fold.test) tested[image] = true;
    for (const int image : fold.validation)
      if (tested[image])
        throw failure(
            std::format("image '{}' is both a validation and a test row of fold {}, "
                        "so weights would be chosen on test data",
                        ids_.names[image], fold.name));
  }

  // A column such as "prediction" describes a row, not an image.
  void drop_varying_columns() {
    for (size_t c = kept_.size(); c-- > 0;) {
      if (!varies_[c]) continue;
      result_.columns.erase(result_.columns.begin() + c);
      for (statistics::ImageRecord& image : result_.images) image.values.erase(image.values.begin() + c);
    }
  }

  fs::path path_;
  CsvReader csv_;
  size_t model_ = 0, split_ = 0, id_ = 0;
  std::optional<size_t> fold_, group_;
  std::vector<size_t> probabilities_, kept_;
  std::vector<bool> varies_;
  std::optional<LabelCells> label_cells_;
  std::vector<const LabelCells::Label*> labels_;  // For each image.
  size_t rows_ = 0, other_sums_ = 0;              // The rows whose probabilities do not add up to 1.
  std::optional<InputError> other_sum_;           // About the first of those.
  Numbering models_, ids_, folds_{data::spelling_key}, patients_{patient_key};
  std::map<std::tuple<int, Split, int>, Block> blocks_;
  statistics::Predictions result_;
};

}  // namespace

statistics::Predictions read_predictions(const fs::path& file, std::optional<targets::Link> link) {
  return TableReader(file).read(link);
}

}  // namespace consilium::ensemble
