#include "study/references.h"

#include <algorithm>
#include <format>
#include <functional>
#include <set>

#include "statistics/predictions.h"

namespace consilium::study {
namespace {

using Names = std::vector<std::string>;

/// Whether `name` stands for this model. A member's name stands for its snapshots or its finished model, and
/// the name of its table for all that sweeps and seeds make of it.
bool stands_for(const std::string& name, const Member& member, const std::string& model) {
  if (name.empty()) return false;
  if (name == model || name == repeats_of(member, model)) return true;
  if (name.ends_with('*'))
    return member.positive.empty() && !member.is_clinical() &&
           model.starts_with(name.substr(0, name.size() - 1));
  const bool at_named_epoch = model.starts_with(member.name + "@epoch");
  return !at_named_epoch && (name == member.name || name == member.repeats || name == member.table);
}

std::vector<FeatureSource> models_named(const std::vector<Member>& members, const std::string& name) {
  std::vector<FeatureSource> found;
  for (int m = 0; m < std::ssize(members); ++m) {
    for (const Phase& phase : members[m].phases) {
      for (const Output& output : phase.outputs) {
        if (output.predicts && stands_for(name, members[m], output.model)) found.push_back({m, output.model});
      }
    }
  }
  return found;
}

/// Whether `name` may stand for a model of this member.
bool refers_to(const std::string& name, const Member& member) {
  return name.substr(0, name.find_first_of("@+")) == member.table ||
         (name.ends_with('*') && member.table.starts_with(name.substr(0, name.size() - 1)) &&
          member.positive.empty());
}

InputError unknown_model(const Study& study, const std::string& where, const std::string& name) {
  std::set<std::string> known;
  for (const Member& member : study.members) known.insert(member.table);
  for (const FeatureSource& source : models_named(study.members, "*")) known.insert(source.model);
  for (const auto& spec : study.ensembles) known.insert(spec.name);
  return InputError(where + ": " + unknown_name("model", name, Names(known.begin(), known.end())).what());
}

/// Moves each item behind those that it needs, and otherwise keeps their order.
template <class Item>
void order_by_needs(std::vector<Item>& items, const std::function<bool(const Item&, const Item&)>& needs) {
  for (auto next = items.begin(); next != items.end(); ++next) {
    const auto ready = std::find_if(next, items.end(), [&](const Item& item) {
      return std::none_of(next, items.end(), [&](const Item& other) { return needs(item, other); });
    });
    if (ready == items.end()) throw InputError(next->name + " is built on itself, or on something that is");
    std::rotate(next, ready, ready + 1);
  }
}

FeatureSource source_named(const Study& study, const Member& member, const std::string& name) {
  const std::string where = "member " + member.name + ", from";
  std::vector<FeatureSource> found = models_named(study.members, name);
  if (found.empty()) throw unknown_model(study, where, name);
  const auto other_seed = [&](const FeatureSource& source) {
    return study.members[source.member].seed != member.seed;
  };
  if (!std::ranges::all_of(found, other_seed)) std::erase_if(found, other_seed);
  if (found.front().member != found.back().member) {
    throw InputError(std::format("{}: '{}' stands for several members; name one, such as '{}'", where, name,
                                 found.back().model));
  }
  const Member& other = study.members[found.back().member];
  if (other.skip) throw InputError(std::format("{}: {} is skipped, so skip this member too", where, name));
  if (!other.is_network()) throw InputError(std::format("{}: {} is no network", where, name));
  if (!other.inputs.empty())
    throw InputError(std::format("{}: {} has inputs; build on a member without, and give this one the inputs",
                                 where, name));
  if (other.height() != member.height() || other.width() != member.width()) {
    throw InputError(std::format("{}: {} takes images of size [{}, {}]; give both members the same size",
                                 where, name, other.height(), other.width()));
  }
  if (other.preprocess != member.preprocess)
    throw InputError(
        std::format("{}: {} takes other pixels; give both members the same preprocess", where, name));
  return found.back();
}

bool is_ensemble(const Study& study, const std::string& name) {
  return std::ranges::count(study.ensembles, name, &ensemble::EnsembleSpec::name) > 0;
}

/// The models and ensembles that `names` stand for, without the skipped ones.
Names voters(const Study& study, const std::string& where, const Names& names, const Names& dropped) {
  Names result;
  const auto add = [&](const std::string& name) {
    if (std::ranges::count(result, name) == 0) result.push_back(name);
  };
  for (const std::string& name : names) {
    if (is_ensemble(study, name)) {
      if (std::ranges::count(dropped, name) == 0) add(name);
      continue;
    }
    const std::vector<FeatureSource> found = models_named(study.members, name);
    if (found.empty()) throw unknown_model(study, where, name);
    for (const FeatureSource& source : found) {
      const Member& member = study.members[source.member];
      if (!member.positive.empty()) {
        throw InputError(
            where + ": " + name +
            " learns one class against the rest, so it can only feed other members, through their `from`");
      }
      if (!member.skip) add(source.model);
    }
  }
  return result;
}

void check_names(const Study& study) {
  std::set<std::string> taken, tables;
  const auto take = [&](const std::string& name) {
    if (name == statistics::control_name) throw InputError("the name " + name + " is reserved");
    if (!taken.insert(name).second) throw InputError("two models would be named " + name);
  };
  for (const Member& member : study.members) {
    if (member.table == statistics::final_name) {
      throw InputError("a member cannot be named final; rename it, and set final = \"ITS NAME\"");
    }
    take(member.name);
    if (member.name != member.table && tables.insert(member.table).second) take(member.table);
  }
  for (const auto& spec : study.ensembles) take(spec.name);
}

void resolve_ensembles(Study& study) {
  using Spec = ensemble::EnsembleSpec;
  order_by_needs<Spec>(study.ensembles, [](const Spec& spec, const Spec& other) {
    return std::ranges::count(spec.members, other.name) > 0;
  });
  Names dropped;
  for (Spec& spec : study.ensembles) {
    if (spec.members.empty()) continue;
    spec.members = voters(study, "ensemble " + spec.name, spec.members, dropped);
    if (!spec.members.empty()) continue;
    dropped.push_back(spec.name);
    study.notes.push_back(
        std::format("Every member of {} is skipped{}.", spec.name,
                    spec.name == statistics::final_name ? ", so it searches over the rest" : ""));
  }
  std::string& against = study.statistics.against;
  if (!against.empty() && against != statistics::final_name) {
    const Names models = voters(study, "report.against", {against}, dropped);
    if (models.size() > 1) throw InputError("report.against must name one model, such as " + models.front());
    against = models.empty() ? "" : models.front();
  }
  std::erase_if(study.ensembles,
                [&](const Spec& spec) { return std::ranges::count(dropped, spec.name) > 0; });
}

}  // namespace

std::string repeats_of(const Member& member, const std::string& model) {
  return member.repeats.empty() ? "" : member.repeats + model.substr(member.name.size());
}

void resolve_references(Study& study) {
  if (!study.final.empty() && study.final != statistics::final_name) {
    study.ensembles.push_back({std::string(statistics::final_name), {study.final}, "average"});
  }
  check_names(study);
  order_by_needs<Member>(study.members, [](const Member& member, const Member& other) {
    return std::ranges::any_of(member.from, [&](const std::string& name) { return refers_to(name, other); });
  });
  // With the skipped members last, dropping them moves no source.
  std::ranges::stable_partition(study.members, std::not_fn(&Member::skip));
  for (Member& member : study.members) {
    if (member.skip) break;
    for (const std::string& name : member.from) member.sources.push_back(source_named(study, member, name));
  }
  resolve_ensembles(study);
  std::erase_if(study.members, std::mem_fn(&Member::skip));
  if (std::ranges::none_of(study.members, [](const Member& member) { return member.positive.empty(); })) {
    throw InputError(
        "the study has no member that learns all classes; "
        "add a table such as [member.small] with backbone = \"resnet18\"");
  }
}

}  // namespace consilium::study
