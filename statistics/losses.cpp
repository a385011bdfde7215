#include "statistics/losses.h"

namespace consilium::statistics {

void Losses::add(const Losses& other) {
  rows_ += other.rows_;
  log_loss_ += other.log_loss_;
  brier_ += other.brier_;
  for (size_t bin = 0; bin < gaps_.size(); ++bin) gaps_[bin] += other.gaps_[bin];
}

void Losses::set(size_t first, Metrics& metrics) const {
  double ece = 0;
  for (const double gap : gaps_) ece += std::abs(gap);
  for (const double sum : {log_loss_, brier_, ece}) metrics[first++] = rows_ > 0 ? sum / rows_ : undefined;
}

void set_losses(std::span<const Losses> classes, std::span<const double> support, Metrics& metrics) {
  Losses pooled;
  for (int k = 0; k < classes.size(); ++k) {
    classes[k].set(at(Binary::log_loss, k), metrics);
    pooled.add(classes[k]);
  }
  for (const Binary loss : {Binary::log_loss, Binary::brier, Binary::ece})
    average_classes(loss, support, metrics);
  pooled.set(at(Binary::log_loss, Average::micro), metrics);
}

}  // namespace consilium::statistics
