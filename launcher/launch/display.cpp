#include "launcher/launch/display.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <format>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/process.h"
#include "launcher/launch/progress_text.h"

namespace consilium::launcher {
namespace {

constexpr double summary_seconds = 15;

bool is_chatter(const std::string& text) {
  return std::ranges::any_of(std::array{"exited with non-zero status", "orwarding signal",
                                        "Exited with exit code", "launch/slurm: _step_signal"},
                             [&](const char* phrase) { return text.find(phrase) != std::string::npos; });
}

size_t terminal_rows() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : 24;
}

}  // namespace

Display::Display(const fs::path& folder)
    : events_(folder), terminal_(isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb") {
  events_.read();
}

Display::~Display() { print(notice_ + partial_line_ + (partial_line_.empty() ? "" : "\n")); }

void Display::update(const cluster::Progress& progress) {
  for (const auto& event : events_.read()) {
    say(failure_line(event));
    if (!terminal_ || event["event"] == "start") say(routine_line(event));
  }
  if (progress.outcome != cluster::Outcome::running) {
    print("");
  } else if (terminal_) {
    const auto lines = bar_lines(progress, std::min<size_t>(12, terminal_rows() / 2));
    // With wrapping off, a long line still takes one row.
    std::string bars = "\x1b[?7l";
    for (const std::string& line : lines) bars += line + "\n";
    print(bars + "\x1b[?7h");
    drawn_ = lines.size();
  } else if (progress.time - std::max(summarised_, progress.started - summary_seconds + 2) >=
             summary_seconds) {
    summarised_ = progress.time;
    say(summary_line(progress));
  }
}

void Display::relay(std::string_view output) {
  for (const char letter : output) {
    if (letter == '\n') {
      relay_line(std::exchange(partial_line_, ""));
    } else {
      partial_line_ += letter;
    }
  }
}

void Display::relay_line(const std::string& line) {
  // mpirun puts each of its notices between two rules.
  const bool rule = line.starts_with("----------------");
  if (rule && !notice_.empty()) {
    if (!is_chatter(notice_)) print(notice_.substr(notice_.find('\n') + 1));
    notice_.clear();
  } else if (rule || (!notice_.empty() && !line.starts_with("consilium: "))) {
    notice_ += line + "\n";
  } else if (!is_chatter(line) && (!line.starts_with("consilium: ") || errors_.insert(line).second)) {
    say(line);
  }
}

void Display::say(const std::string& line) {
  if (!line.empty()) print(line + "\n");
}

void Display::print(const std::string& text) {
  const std::string erase = drawn_ > 0 ? std::format("\r\x1b[{}A\x1b[J", std::exchange(drawn_, 0)) : "";
  std::fputs((erase + text).c_str(), stderr);
}

}  // namespace consilium::launcher
