#include "study/fits/learning_rate.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace consilium::study {

double learning_rate(const Recipe& recipe, int epoch, int step, int steps) {
  const double updates = static_cast<double>(epoch) * steps + step + 1;
  const double warm = recipe.warmup > 0 ? std::min(1.0, updates / (double{recipe.warmup} * steps)) : 1;
  const double rate = recipe.lr * std::pow(double{recipe.lr_decay}, epoch) * warm;
  if (recipe.schedule != "cosine") return rate;
  const auto start = [&](int cycle) { return cycle * recipe.epochs / recipe.cycles; };
  int cycle = 0;
  while (start(cycle + 1) <= epoch) ++cycle;
  const double done =
      (epoch - start(cycle) + static_cast<double>(step) / steps) / (start(cycle + 1) - start(cycle));
  return rate * (1 + std::cos(std::numbers::pi * done)) / 2;
}

}  // namespace consilium::study
