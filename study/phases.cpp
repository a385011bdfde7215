#include "study/phases.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <set>

#include "study/backbone_defaults.h"
#include "study/keys.h"

namespace consilium::study {
namespace {

Phase read_phase(const Phase& common, const Table& table) {
  Phase phase = common, defaults;
  for (const Setting& entry : table) read_table(phase_keys(phase), spell_out(phase_keys(defaults), entry));
  if (const Setting* share = find_setting(table, "share"); share && find_setting(table, "epochs")) {
    throw share->error("a phase has either epochs or a share of the member's epochs, not both");
  }
  return phase;
}

/// Deals `epochs` out among the phases that have a share, at least one to each.
void share_epochs(std::vector<Phase>& phases, int epochs) {
  double total = 0, reached = 0;
  int sharing = 0, dealt = 0;
  for (const Phase& phase : phases) {
    total += phase.share;
    sharing += phase.share > 0;
  }
  for (Phase& phase : phases) {
    if (phase.share == 0) continue;
    reached += phase.share;
    const int end = std::min(static_cast<int>(std::lround(epochs * reached / total)), epochs - --sharing);
    phase.recipe.epochs = std::max(1, end - dealt);
    dealt += phase.recipe.epochs;
  }
}

void set_loss(Phase& phase) {
  Recipe& recipe = phase.recipe;
  // The focal loss is cross-entropy with a gamma.
  if (phase.loss == "focal") {
    recipe.focal_gamma = phase.gamma;
    return;
  }
  recipe.loss = phase.loss;
  if (phase.loss != "asymmetric") return;
  recipe.focal_gamma = phase.positive_gamma;
  recipe.negative_gamma = phase.negative_gamma;
  recipe.margin = phase.margin;
}

void check_balance(const Recipe& recipe, const Member& member) {
  if (recipe.balance != "none" && (recipe.oversample || recipe.class_weights))
    throw InputError("member " + member.name +
                     ": balance evens out the classes already; leave out oversample and class_weights");
}

int last_epoch(const Phase& phase) { return phase.recipe.first_epoch + phase.recipe.epochs; }

void add_named_epochs(std::vector<Phase>& phases, const Member& member, std::vector<std::string>& notes) {
  for (const int epoch : std::set(member.report_at.begin(), member.report_at.end())) {
    const auto phase = std::ranges::find_if(phases, [&](const Phase& p) { return epoch <= last_epoch(p); });
    if (phase == phases.end()) {
      notes.push_back(std::format("Members that end before epoch {} are not reported there.", epoch));
    } else {
      phase->outputs.push_back({std::format("{}@epoch{}", member.name, epoch), epoch});
    }
  }
}

void add_snapshots(Phase& phase, const Member& member) {
  const Recipe& recipe = phase.recipe;
  for (int cycle = 1; cycle <= member.snapshots; ++cycle) {
    phase.outputs.push_back({std::format("{}@{}", member.name, cycle),
                             recipe.first_epoch + cycle * recipe.epochs / member.snapshots});
  }
  std::ranges::stable_sort(phase.outputs, {}, &Output::epoch);
}

}  // namespace

std::vector<Phase> phases_of(const Member& member, const Table& stated, std::vector<std::string>& notes) {
  std::vector<Phase> phases;
  phases.reserve(member.phase_tables.size());
  for (const Table& table : member.phase_tables) phases.push_back(read_phase(member.common, table));
  if (phases.empty()) phases.push_back(member.common);
  share_epochs(phases, member.common.recipe.epochs);

  Phase& last = phases.back();
  if (member.snapshots > last.recipe.epochs) {
    notes.push_back(std::format("Member {} trains for {} epochs, one for each snapshot.", member.table,
                                member.snapshots));
    last.recipe.epochs = member.snapshots;
  }
  for (size_t p = 0; p < phases.size(); ++p) {
    set_backbone_defaults(phases[p], member,
                          member.phase_tables.empty() ? stated : merged(stated, member.phase_tables[p]));
    check_balance(phases[p].recipe, member);
  }
  if (member.snapshots > 0) {
    last.recipe.schedule = "cosine";
    last.recipe.cycles = member.snapshots;
  }
  for (size_t p = 0; p < phases.size(); ++p) {
    phases[p].recipe.first_epoch = p == 0 ? 0 : last_epoch(phases[p - 1]);
    set_loss(phases[p]);
  }
  if (last.share > 0 && std::ssize(phases) > member.common.recipe.epochs) {
    notes.push_back("Members with fewer epochs than phases train for at least one epoch in each.");
  }

  add_named_epochs(phases, member, notes);
  for (size_t p = 0; p + 1 < phases.size(); ++p) {
    phases[p].outputs.push_back({std::format("{}@phase{}", member.name, p + 1), 0, false});
  }
  if (member.snapshots > 0) {
    add_snapshots(last, member);
  } else {
    last.outputs.push_back({member.name});
  }
  return phases;
}

}  // namespace consilium::study
