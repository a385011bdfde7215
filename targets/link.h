#pragma once

#include <span>
#include <string>
#include <string_view>

namespace consilium::targets {

/// How one image's logits become probabilities.
enum class Link {
  softmax,  ///< Exclusive classes, whose probabilities add up to 1.
  sigmoid,  ///< Findings, each with a probability of its own.
};

/// Turns one image's logits into probabilities.
void apply_link(Link link, std::span<double> logits);

std::string link_name(Link link);
/// An unknown name is an InputError.
Link link_named(std::string_view name);

}  // namespace consilium::targets
