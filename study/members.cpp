#include "study/members.h"

#include <algorithm>
#include <format>
#include <set>

#include "study/keys.h"
#include "study/phases.h"
#include "study/toml.h"

namespace consilium::study {
namespace {

constexpr size_t most_variants = 1000, longest_name = 200;

/// One combination of swept values.
struct Variant {
  std::string name;
  Table table;
};

/// A value as part of a model's name. Empty for one that cannot stand there, such as a table or a path.
std::string label_of(const Value& value) {
  if (const auto* items = value.as<List>()) {
    std::string joined;
    for (const Value& item : *items) {
      if (label_of(item).empty()) return "";
      joined += (joined.empty() ? "" : "-") + label_of(item);
    }
    return items->empty() ? "none" : joined;
  }
  const std::string text = value.as<std::string>() ? *value.as<std::string>() : to_toml(value);
  const auto plain = [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '-' || c == '_'; };
  return std::ranges::all_of(text, plain) ? text : "";
}

std::vector<Variant> swept(const std::vector<Variant>& variants, const Setting& sweep, const Keys& keys) {
  const List& values = *sweep.value.as<List>();
  if (variants.size() * values.size() > most_variants) {
    throw sweep.error(std::format("the sweeps make more than {} members of one", most_variants));
  }
  const bool numbered = std::ranges::any_of(values, [](const Value& v) { return label_of(v).empty(); });
  std::vector<Variant> result;
  for (const Variant& variant : variants) {
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string label = numbered ? std::to_string(i + 1) : label_of(values[i]);
      result.push_back({std::format("{}+{}={}", variant.name, sweep.key, label),
                        merged(variant.table, spell_out(keys, {sweep.key, values[i], sweep.origin}))});
    }
  }
  return result;
}

std::vector<Variant> variants_of(const std::string& name, Table table) {
  Member defaults;
  const Keys keys = member_keys(defaults);
  // Names must not depend on the order in which a file states its keys.
  std::ranges::sort(table, {}, &Setting::key);
  std::vector<Variant> variants = {{name, table}};
  for (const Setting& entry : table) {
    if (is_sweep(keys, entry)) variants = swept(variants, entry, keys);
  }
  return variants;
}

void check_member(const Member& member) {
  const auto error = [&](const std::string& cause) { return InputError("member " + member.name + cause); };
  if (member.name.size() > longest_name) throw error(": the name is too long for a folder; sweep fewer keys");
  if (member.is_clinical() && member.inputs.empty()) {
    throw error(
        R"( needs a backbone, such as backbone = "resnet18", or `from` or `inputs`, or kind = "knn" or "forest")");
  }
  for (const std::string& input : member.inputs) {
    if (input.empty() || std::ranges::count(member.inputs, input) > 1)
      throw error(": each of its inputs needs a name of its own");
  }
  if (member.is_probe() && member.head.pool == "flatten")
    throw error(R"(: a probe takes pooled features, so head.pool is "average" or "max")");
  if (std::set(member.seeds.begin(), member.seeds.end()).size() != member.seeds.size()) {
    throw error(": seeds has a number twice");
  }
}

/// A linear model of inputs alone is a fair baseline only if it is solved to convergence. So such a member
/// is a probe, unless it asks for training by a key that probes lack, or inherits a hidden layer.
bool is_plainly_clinical(const Table& table, const Table& own) {
  const auto is_set = [&](const char* key) {
    const Setting* entry = find_setting(table, key);
    return entry && !(entry->value.as<List>() && entry->value.as<List>()->empty());
  };
  Member unused;
  const Keys keys = member_keys(unused, "probe");
  return is_set("inputs") && !is_set("backbone") && !is_set("from") && !is_set("head.hidden") &&
         !find_setting(own, "kind") &&
         std::ranges::all_of(own, [&](const Setting& entry) { return is_known(keys, entry.key); });
}

}  // namespace

Table member_table(const std::string& name, const Table& train, const Table& own) {
  Member member;
  Table table = merged(train, own);
  if (is_plainly_clinical(table, own)) assign(table, {"kind", {std::string("probe")}, "member " + name});
  if (const Setting* kind = find_setting(table, "kind")) read_table(member_keys(member), {*kind});
  const Keys keys = member_keys(member, member.kind);
  for (const Setting& entry : own) {
    if (is_known(keys, entry.key)) continue;
    throw entry.error(
        std::format("{} does not apply to member {}, whose kind is {}", entry.key, name, member.kind));
  }
  const bool on_other_members = find_setting(own, "from") && !find_setting(own, "backbone");
  std::erase_if(table, [&](const Setting& entry) {
    return !is_known(keys, entry.key) || (on_other_members && entry.key == "backbone");
  });
  return table;
}

std::vector<Member> expand_member(const std::string& name, const Table& table, uint64_t study_seed,
                                  std::vector<std::string>& notes) {
  std::vector<Member> members;
  for (const Variant& variant : variants_of(name, table)) {
    Member member{.name = variant.name, .table = name};
    read_table(member_keys(member), variant.table);
    check_member(member);
    if (member.is_clinical()) {
      member.size = {1};
      member.preprocess = {};
    }
    if (member.is_probe()) {
      member.common.freeze = "backbone";
      member.common.recipe.epochs = member.common.recipe.replicas = 1;
    }
    member.classical.kind = member.kind;
    member.classical.pixels = std::ranges::count(member.features, "pixels") > 0;
    member.classical.histogram = std::ranges::count(member.features, "histogram") > 0;
    for (const uint64_t seed : member.seeds.empty() ? std::vector{study_seed} : member.seeds) {
      member.seed = seed;
      if (member.seeds.size() > 1) {
        member.repeats = variant.name;
        member.name = std::format("{}+seed={}", variant.name, seed);
      }
      member.phases = phases_of(member, variant.table, notes);
      members.push_back(member);
    }
  }
  return members;
}

}  // namespace consilium::study
