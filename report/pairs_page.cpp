#include "report/pairs_page.h"

#include <format>

#include "report/base64.h"
#include "report/table.h"

namespace consilium::report {
namespace {

constexpr auto page_style =
#include "report.css.inc"
    ;

}  // namespace

std::string pairs_page(std::span<const PictureRow> rows, size_t all) {
  std::string page = std::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>Doubtful pairs</title>\n"
      "<style>{}</style>\n<h1>Doubtful pairs</h1>\n"
      "<p>{} of {} pairs. In a copy every vessel, wire and letter lies in the same place. Between two films "
      "of one "
      "patient, ribs, diaphragm and markers move a little. Images in one group stay on one side of every "
      "split.</p>\n",
      page_style, rows.size(), all);
  for (const PictureRow& row : rows) {
    page += std::format("<h3>{}</h3>\n<div class=\"panels\">\n", escape_markup(row.heading));
    for (const Picture& picture : row.pictures)
      page += std::format(
          "<figure><img width=\"320\" alt=\"\" "
          "src=\"data:image/png;base64,{}\"><figcaption>{}</figcaption></figure>\n",
          base64(picture.png), escape_markup(picture.caption));
    page += "</div>\n";
  }
  return page + "</html>\n";
}

}  // namespace consilium::report
