#include "targets/link.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace consilium::targets {
namespace {

// In the order of Link.
const std::array<std::string, 2> link_names = {"softmax", "sigmoid"};

void softmax(std::span<double> logits) {
  const double top = std::ranges::max(logits);
  double sum = 0;
  for (double& logit : logits) sum += logit = std::exp(logit - top);
  for (double& logit : logits) logit /= sum;
}

}  // namespace

void apply_link(Link link, std::span<double> logits) {
  if (link == Link::softmax) return softmax(logits);
  for (double& logit : logits) logit = 1 / (1 + std::exp(-logit));
}

std::string link_name(Link link) { return link_names.at(static_cast<size_t>(link)); }

Link link_named(std::string_view name) {
  const auto* found = std::ranges::find(link_names, name);
  if (found == link_names.end()) throw unknown_name("link", name, link_names);
  return static_cast<Link>(found - link_names.begin());
}

}  // namespace consilium::targets
