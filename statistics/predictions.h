#pragma once

#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "targets/targets.h"

namespace consilium::statistics {

/// Probabilities of classes or findings, row after row.
using Probabilities = std::vector<double>;

/// The model that every run has, and the one that sees no lungs.
inline constexpr std::string_view final_name = "final";
inline constexpr std::string_view control_name = "shortcut-control";
/// What another tool's table calls its clinical baseline.
inline constexpr std::string_view clinical_name = "clinical-baseline";

struct ImageRecord {
  std::string id;
  std::string group;                ///< The patient or set of duplicates. Empty: the image is its own.
  std::vector<std::string> values;  ///< One for each kept column.
  int images = 1;                   ///< More where the record stands for a unit: see units.h.
};

/// Indices into the images.
struct Fold {
  std::vector<int> validation, test;
  std::string name;  ///< As predictions.csv shows it. Empty: the fold's position.
};

enum class Role {
  member,
  ensemble,
  auxiliary,  ///< One class against the rest. Has its own table and joins no ensemble.
  control,    ///< The shortcut control. Stands beside the headline and joins no ensemble.
  clinical,   ///< Sees kept columns and no image. Like the control, but an ensemble may name it.
};

/// One model's probabilities for the rows of one Fold, in their order.
struct Scores {
  Probabilities validation, test;
};

struct Model {
  std::string name;
  Role role = Role::member;
  std::vector<Scores> folds;  ///< One for each fold.
  int target = -1;            ///< An auxiliary model's class. Its two columns are the rest, then this class.
  std::string repeats;        ///< Models that differ only by their seed share this name. Else empty.
};

/// Everything that statistics are made from. A member that failed in any fold is simply absent.
struct Predictions {
  std::vector<std::string> classes;
  std::vector<std::string> columns;  ///< Names of the kept columns.
  std::vector<ImageRecord> images;
  targets::Targets targets;  ///< For each image.
  std::vector<Fold> folds;
  std::vector<Model> models;

  bool has_findings() const { return targets.link() == targets::Link::sigmoid; }
  /// Null if there is none of that name.
  const Model* find(std::string_view model) const;
  std::vector<std::string> names_with(Role role) const;
  /// What an ensemble that names nothing is made of: the members, or without any the clinical baselines.
  std::vector<std::string> default_members() const;
  std::string fold_name(size_t fold) const;
  /// The number of probabilities in each of the model's rows.
  int width(const Model& model) const;
  /// With a `target`, of that class against the rest.
  targets::Targets targets_of(std::span<const int> rows, int target = -1) const;
  /// Whether every fold has validation rows.
  bool has_validation() const;
};

/// The likeliest class of a row; of equal ones, the first.
int top_class(const Probabilities& probabilities, size_t row, int classes);
/// The share of right decisions. NaN if there are none to make.
double accuracy_of(const Probabilities& probabilities, const targets::Targets& truth);
/// Of one row, with safe_log().
double log_likelihood(const Probabilities& probabilities, const targets::Targets& truth, size_t row);

/// The logarithm of a probability that is first raised to 2^-52, as scikit-learn's log loss does.
inline double safe_log(double probability) { return std::log(probability < 0x1p-52 ? 0x1p-52 : probability); }

/// Scales values to add up to 1.
void normalise(std::span<double> values);

std::string role_name(Role role);
Role role_named(std::string_view name);

}  // namespace consilium::statistics
