#include "data/ingest/ingest.h"

#include <unistd.h>

#include <chrono>
#include <iostream>

#include "data/audit/audit.h"
#include "launcher/commands/command.h"
#include "launcher/commands/commands.h"
#include "launcher/commands/label_options.h"

namespace consilium::launcher {
namespace {

// One line that rewrites itself on a terminal; in a log, a line every ten seconds.
auto progress_printer() {
  using Clock = std::chrono::steady_clock;
  return [last = Clock::now()](size_t done, size_t all) mutable {
    if (isatty(STDERR_FILENO) != 0) {
      std::cerr << "\rread " << done << " of " << all << " images" << (done == all ? "\n" : "");
    } else if (Clock::now() - last > std::chrono::seconds(10)) {
      std::cerr << "read " << done << " of " << all << " images\n";
      last = Clock::now();
    }
  };
}

}  // namespace

int ingest_command(const Words& words) {
  data::IngestOptions settings{.progress = progress_printer()};
  std::string folder;
  po::options_description options("Reads folders of images, and other stores, into a store");
  options.add_options()("output,o", po::value(&folder)->required()->value_name("STORE"),
                        "the store to make or replace");
  options.add_options()("max-side",
                        po::value(&settings.max_side)->default_value(settings.max_side)->value_name("N"),
                        "shrink images until no side is longer");
  add_label_options(options, settings);
  const Words sources = parse(words, "ingest SOURCE... -o STORE [--labels FILE]", options, 1, SIZE_MAX);
  const data::Store store = data::ingest({sources.begin(), sources.end()}, settings, folder);
  std::cout << data::summary_text(data::audit(store.index()));
  return 0;
}

}  // namespace consilium::launcher
