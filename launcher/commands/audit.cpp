#include "data/audit/audit.h"

#include <format>
#include <iostream>

#include "base/parallel.h"
#include "data/audit/doubts.h"
#include "data/store/store.h"
#include "launcher/commands/command.h"
#include "launcher/commands/commands.h"
#include "report/pairs_page.h"

namespace consilium::launcher {
namespace {

std::string page_of(const data::Store& store, std::span<const data::DoubtfulPair> pairs) {
  constexpr size_t most_shown = 100;
  constexpr int side = 320;
  std::vector<report::PictureRow> rows(std::min(pairs.size(), most_shown));
  parallel_for(rows.size(), [&](size_t i) {
    const data::DoubtfulPair& pair = pairs[i];
    const auto [first, second, laid] = data::side_by_side(store, pair, side);
    rows[i] = {
        std::format("{}. {}: {}", i + 1, pair.in_one_group ? "In one group" : "In two groups", pair.doubt),
        {{std::format("{} ({})", pair.first, pair.first_label), data::encode_png(first)},
         {std::format("{} ({})", pair.second, pair.second_label), data::encode_png(second)},
         {"The second, laid as the first lies", data::encode_png(laid)}}};
  });
  return report::pairs_page(rows, pairs.size());
}

}  // namespace

int audit_command(const Words& words) {
  std::string output;
  po::options_description options(
      "Lists duplicates, doubtful pairs, label conflicts, leaks, and class by source and by view");
  options.add_options()("output,o", po::value(&output)->value_name("FILE"),
                        "write the full lists here, not to STORE/audit.json");
  const data::Store store(parse(words, "audit STORE", options, 1, 1)[0]);
  data::Audit audit = data::audit(store.index());
  audit.doubtful = data::find_doubtful(store);
  std::cout << data::audit_text(audit) << std::flush;
  const fs::path path = output.empty() ? store.folder() / "audit.json" : fs::path(output);
  data::write_audit(path, audit);
  std::cerr << "The full lists are in " << path.string() << '\n';
  const fs::path page = path.parent_path() / (path.stem().string() + "-pairs.html");
  if (audit.doubtful.empty()) {
    fs::remove(page);
    return 0;
  }
  write_file(page, page_of(store, audit.doubtful));
  std::cerr << "The doubtful pairs stand side by side in " << page.string() << '\n';
  return 0;
}

}  // namespace consilium::launcher
