#include "data/audit/audit.h"

#include <iostream>

#include "data/store/store.h"
#include "launcher/commands/command.h"
#include "launcher/commands/commands.h"

namespace consilium::launcher {

int audit_command(const Words& words) {
  std::string output;
  po::options_description options(
      "Lists duplicates, label conflicts, leaks, and class by source and by view");
  options.add_options()("output,o", po::value(&output)->value_name("FILE"),
                        "write the full lists here, not to STORE/audit.json");
  const data::Store store(parse(words, "audit STORE", options, 1, 1)[0]);
  const data::Audit audit = data::audit(store.index());
  std::cout << data::audit_text(audit) << std::flush;
  const fs::path path = output.empty() ? store.folder() / "audit.json" : fs::path(output);
  data::write_audit(path, audit);
  std::cerr << "The full lists are in " << path.string() << '\n';
  return 0;
}

}  // namespace consilium::launcher
