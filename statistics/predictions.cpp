#include "statistics/predictions.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace consilium::statistics {
namespace {

// In the order of Role.
const std::vector<std::string> role_names = {"member", "ensemble", "auxiliary", "control", "clinical"};

}  // namespace

const Model* Predictions::find(std::string_view model) const {
  const auto found = std::ranges::find(models, model, &Model::name);
  return found == models.end() ? nullptr : &*found;
}

std::vector<std::string> Predictions::names_with(Role role) const {
  std::vector<std::string> names;
  for (const Model& model : models)
    if (model.role == role) names.push_back(model.name);
  return names;
}

std::vector<std::string> Predictions::default_members() const {
  const std::vector<std::string> members = names_with(Role::member);
  return members.empty() ? names_with(Role::clinical) : members;
}

std::string Predictions::fold_name(size_t fold) const {
  return folds[fold].name.empty() ? std::to_string(fold) : folds[fold].name;
}

int Predictions::width(const Model& model) const {
  return model.role == Role::auxiliary ? 2 : classes.size();
}

targets::Targets Predictions::targets_of(std::span<const int> rows, int target) const {
  const targets::Targets all = targets.select(rows);
  return target < 0 ? all : all.one_against_rest(target);
}

bool Predictions::has_validation() const {
  return std::ranges::none_of(folds, [](const Fold& fold) { return fold.validation.empty(); });
}

int top_class(const Probabilities& probabilities, size_t row, int classes) {
  const double* first = &probabilities[row * classes];
  return std::max_element(first, first + classes) - first;
}

double accuracy_of(const Probabilities& probabilities, const targets::Targets& truth) {
  double right = 0;
  for (size_t row = 0, rows = truth.size(); row < rows; ++row)
    right += truth.right_decisions(row, &probabilities[row * truth.width()]);
  return right / truth.decisions();
}

double log_likelihood(const Probabilities& probabilities, const targets::Targets& truth, size_t row) {
  return truth.log_likelihood(
      row, [&](int column) { return safe_log(probabilities[row * truth.width() + column]); });
}

std::string role_name(Role role) { return role_names[static_cast<int>(role)]; }

Role role_named(std::string_view name) {
  const auto found = std::ranges::find(role_names, name);
  if (found == role_names.end()) throw unknown_name("role", name, role_names);
  return static_cast<Role>(found - role_names.begin());
}

void normalise(std::span<double> values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= sum;
}

}  // namespace consilium::statistics
