#include "report/latex.h"

#include <algorithm>
#include <cctype>

#include "data/text/unicode.h"

namespace consilium::report {
namespace {

constexpr std::pair<std::string_view, std::string_view> commands[] = {
    {"\\", R"(\textbackslash{})"},
    {"~", R"(\textasciitilde{})"},
    {"^", R"(\textasciicircum{})"},
    {"<", R"(\textless{})"},
    {">", R"(\textgreater{})"},
    {"|", R"(\textbar{})"},
    {"`", R"(\textasciigrave{})"},
    {"±", R"($\pm$)"},
    {"≤", R"($\le$)"},
    {"≥", R"($\ge$)"},
    // At the start of a row these two would continue the command before it.
    {"[", "{[}"},
    {"*", "{*}"}};

std::string escaped(std::string_view name) {
  // pdfLaTeX knows no accent that is a character of its own.
  const std::string letters = data::composed(name);
  std::string text;
  for (std::string_view rest = letters; !rest.empty();) {
    const auto* command =
        std::ranges::find_if(commands, [&](const auto& one) { return rest.starts_with(one.first); });
    if (command != std::end(commands)) {
      text += command->second;
      rest.remove_prefix(command->first.size());
      continue;
    }
    const char letter = rest.front();
    if (std::string_view("&%$#_{}").find(letter) != std::string_view::npos) text += '\\';
    // TeX would join these pairs into dashes and quotation marks.
    if (std::string_view("-,'").find(letter) != std::string_view::npos && text.ends_with(letter))
      text += R"(\kern0pt )";
    text += std::iscntrl(static_cast<unsigned char>(letter)) != 0 ? ' ' : letter;
    rest.remove_prefix(1);
  }
  return text;
}

// UTF-8 starts every character past the accented Latin letters with one of these bytes.
bool is_beyond_latin(char byte) { return static_cast<unsigned char>(byte) >= 0xC6; }

}  // namespace

std::string as_latex(const Table& table) {
  std::string body = R"(\begin{tabular}{)";
  for (const Column& column : table.columns) body += column.style == Style::text ? 'l' : 'r';
  body += "}\n\\toprule\n";
  const auto lines = inline_texts(table);
  for (size_t r = 0; r < lines.size(); ++r) {
    for (size_t c = 0; c < lines[r].size(); ++c) body += (c > 0 ? " & " : "") + escaped(lines[r][c]);
    body += r == 0 ? " \\\\\n\\midrule\n" : " \\\\\n";
  }
  const char* needs = std::ranges::any_of(body, is_beyond_latin)
                          ? "LuaLaTeX with a font that has the letters of these names"
                          : R"(\usepackage[T1]{fontenc})";
  return "% " + escaped(table.caption) + "\n% Needs \\usepackage{booktabs}, and " + needs + ".\n" + body +
         "\\bottomrule\n\\end{tabular}\n";
}

}  // namespace consilium::report
