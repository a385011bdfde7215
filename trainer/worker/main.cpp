#include <cstdio>
#include <cstdlib>

#include "base/error.h"
#include "trainer/engine/plain_errors.h"
#include "trainer/serve/serve.h"
#include "trainer/worker/subcommands.h"

namespace consilium::trainer {
namespace {

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) throw InputError("this program is started by consilium; see 'consilium --help'");
  if (words[0] == "train" && words.size() == 2) return train(words[1]);
  if (words[0] == "preview" && words.size() == 4) return preview(words[1], std::stoi(words[2]), words[3]);
  if (words[0] == "doctor" && words.size() >= 4)
    return doctor(words[1], words[2], words[3], {words.begin() + 4, words.end()});
  return serve(words);
}

}  // namespace

void print_note(std::string_view lines) { std::fwrite(lines.data(), 1, lines.size(), stderr); }

}  // namespace consilium::trainer

int main(int count, char** words) {
  const int status = consilium::exit_status_of([&] {
    return consilium::trainer::with_plain_errors(
        [&] { return consilium::trainer::dispatch({words + 1, words + count}); });
  });
  // All files are complete by now, and LibTorch's static destructors would take longer than a small task.
  std::_Exit(std::fflush(nullptr) == 0 ? status : 1);
}
