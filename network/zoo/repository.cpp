#include "network/zoo/repository.h"

#include <algorithm>
#include <cctype>
#include <format>

#include "base/error.h"

namespace consilium::network {
namespace {

constexpr std::string_view scheme = "hf:";

/// By the hub's rule, which also keeps a name inside the cache's folder.
bool is_name(std::string_view part) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_'; };
  return !part.empty() && part.front() != '.' && part.find("--") == std::string_view::npos &&
         std::ranges::all_of(part, plain);
}

}  // namespace

bool names_repository(std::string_view weights) { return weights.starts_with(scheme); }

bool is_published(std::string_view weights) { return weights == "imagenet" || names_repository(weights); }

Backbone published_as(Backbone backbone, std::string_view weights) {
  if (!names_repository(weights)) return backbone;
  const std::string_view repository = weights.substr(scheme.size());
  const size_t slash = repository.find('/');
  if (slash == std::string_view::npos || !is_name(repository.substr(0, slash)) ||
      !is_name(repository.substr(slash + 1)))
    throw InputError(
        std::format(R"(weights = "{}" names no repository; write it as "hf:OWNER/NAME")", weights));
  if (repository == backbone.repository) return backbone;
  const auto known = std::ranges::find(backbones(), repository, &Backbone::repository);
  if (known != backbones().end()) backbone.normalisation = known->normalisation;
  backbone.name = backbone.timm_name = backbone.repository = repository;
  backbone.url = {};
  return backbone;
}

}  // namespace consilium::network
