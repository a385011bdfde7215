#include "study/backbone_defaults.h"

#include <algorithm>

#include "network/zoo/backbones.h"

namespace consilium::study {
namespace {

using enum network::Family;

bool has(const Member& member, network::Family family) {
  return std::ranges::any_of(network::backbones(), [&](const network::Backbone& row) {
    return row.family == family && std::ranges::count(member.backbone, row.name) > 0;
  });
}

bool is_modern(const Member& member) {
  return has(member, EfficientNet) || has(member, ConvNeXt) || has(member, Transformer);
}

}  // namespace

void set_backbone_defaults(Phase& phase, const Member& member, const Table& stated) {
  if (!is_modern(member)) return;
  Recipe& recipe = phase.recipe;
  const auto unless_stated = [&]<class Field>(const char* key, Field& field,
                                              std::type_identity_t<Field> value) {
    if (!find_setting(stated, key)) field = std::move(value);
  };
  unless_stated("decay_norms_and_biases", recipe.decay_norms_and_biases, false);
  const bool transformer = has(member, Transformer), pretrained = member.weights != "none";
  if (!(transformer || has(member, ConvNeXt)) || phase.freeze == "backbone") return;
  if (find_setting(stated, "lr") || find_setting(stated, "optimizer")) return;
  recipe.optimizer = "adamw";
  recipe.lr = transformer && pretrained ? 1e-4F : 3e-4F;
  unless_stated("weight_decay", recipe.weight_decay, 0.05F);
  unless_stated("schedule", recipe.schedule, "cosine");
  unless_stated("warmup", recipe.warmup, static_cast<float>(recipe.epochs) / 10);
  unless_stated("clip_norm", recipe.clip_norm, 1);
  if (pretrained) unless_stated("layer_decay", recipe.layer_decay, transformer ? 0.8F : 0.9F);
}

std::vector<std::string> keys_with_backbone_defaults(const std::vector<Member>& members) {
  if (std::ranges::none_of(members, is_modern)) return {};
  return {"decay_norms_and_biases",
          "optimizer",
          "lr",
          "weight_decay",
          "schedule",
          "warmup",
          "clip_norm",
          "layer_decay"};
}

}  // namespace consilium::study
