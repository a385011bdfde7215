#include "base/csv.h"

#include <gmock/gmock.h>

#include "base/random.h"
#include "base/temporary_folder.h"

namespace consilium {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Cells = std::vector<std::vector<std::string>>;

// The header, then the rows.
Cells read(std::string_view text, const std::function<bool(CsvReader::Row)>& is_header = {}) {
  static const TemporaryFolder scratch;
  NewFile file(scratch / "table.csv");
  file.append(text);
  CsvReader csv(file.file().path(), is_header);
  Cells cells = {csv.header()};
  while (csv.next()) cells.emplace_back(csv.row().begin(), csv.row().end());
  return cells;
}

TEST(Csv, EveryWayOfSavingGivesTheSameTable) {
  const Cells expected = {{"file", "label", "age"}, {"a.png", "covid", "61"}, {"b.png", "normal", ""}};
  for (const char* text : {
           "file,label,age\na.png,covid,61\nb.png,normal,\n",
           "file;label;age\r\na.png;covid;61\r\nb.png;normal;",
           "file\tlabel\tage\ra.png\tcovid\t61\rb.png\tnormal\t\r",
           "\xEF\xBB\xBF\"file\",\"label\",\"age\"\n\"a.png\",\"covid\",\"61\"\n\"b.png\",\"normal\",\"\"\n",
           "Export of March, ward 3\n\nfile,label,age\n,,\na.png , covid , 61\n\nb.png,normal\n\n",
           "sep=;\nTitle;;\nfile;label;age\na.png;covid;61;;\nb.png;normal;\n",
           "file   label  age\n  a.png covid 61 \nb.png  normal\n",
       })
    EXPECT_EQ(read(text), expected) << text;
}

TEST(Csv, CommasWithinCellsDoNotDecideTheSeparator) {
  EXPECT_EQ(read("id;p\na,b,c;0,5\nd,e,f;0,25\n"), (Cells{{"id", "p"}, {"a,b,c", "0,5"}, {"d,e,f", "0,25"}}));
  EXPECT_EQ(read("id,finding\na b c,x|y|z\n"), (Cells{{"id", "finding"}, {"a b c", "x|y|z"}}));
}

TEST(Csv, AHeaderIsFoundBelowATitleAsWideAsTheTable) {
  const auto names_file = [](CsvReader::Row row) { return row[0] == "file"; };
  EXPECT_EQ(read("Made by,ward 3\nfile,label\na,b\n", names_file), (Cells{{"file", "label"}, {"a", "b"}}));
}

TEST(Csv, ErrorsNameTheLine) {
  EXPECT_THAT([] { read("a,b\n\"two\nlines\",1\n3,4\n5,6,7\n"); },
              ThrowsMessage<InputError>(HasSubstr("line 5")));
  EXPECT_THAT([] { read("a,b\n1,2\n3,\"open\n4,5\n"); }, ThrowsMessage<InputError>(HasSubstr("line 3")));
  EXPECT_THAT([] { read("a,b\n1,\"open\n4,\"x\"\n"); }, ThrowsMessage<InputError>(HasSubstr("line 2")));
  EXPECT_THAT(
      [] {
        read(
            {"\xFF\xFE"
             "a\0,\0",
             6});
      },
      ThrowsMessage<InputError>(HasSubstr("UTF-16")));
  EXPECT_THROW(read("\n\n"), InputError);
}

std::string random_text(Key key, size_t longest) {
  constexpr std::string_view letters = "ab1 ,,;\t|\"\"\n\r=\xE9";
  std::string text(key.below(longest + 1), ' ');
  for (size_t i = 0; i < text.size(); ++i) text[i] = letters[key.with(i).below(letters.size())];
  return text;
}

TEST(Csv, WrittenCellsComeBackExactly) {
  for (int trial = 0; trial < 300; ++trial) {
    Cells cells = {{"id", "first", "second"}};
    for (int row = 0; row < 4; ++row) {
      const Key key = Key(trial).with(row);
      cells.push_back(
          {"x" + random_text(key, 6), random_text(key.with("a"), 6), random_text(key.with("b"), 6)});
    }
    std::string text;
    for (const auto& row : cells) text += csv_row(row);
    ASSERT_EQ(read(text), cells) << text;
  }
}

TEST(Csv, RandomBytesGiveATableOrAnInputError) {
  int tables = 0, refusals = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    try {
      const Cells cells = read(random_text(Key(trial), 60));
      for (const auto& row : cells) ASSERT_EQ(row.size(), cells[0].size());
      ++tables;
    } catch (const InputError&) {
      ++refusals;
    }
  }
  EXPECT_GT(std::min(tables, refusals), 100);
}

TEST(Csv, FormulasStayTextInSpreadsheets) {
  EXPECT_EQ(csv_row({"=1+1", "@x", "-0.5", "+a,b", "a=b"}), "'=1+1,'@x,-0.5,\"'+a,b\",a=b\n");
  EXPECT_EQ(comma_list({"=1+1", "a,b"}), "=1+1,\"a,b\"");
}

TEST(Csv, NoWrittenCellIsAFormulaAndAllComeBack) {
  const std::string letters = "''=+-@ \t1x,";
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text;
    for (int i = 0; i <= trial % 4; ++i) text += letters[Key(trial).with(i).below(letters.size())];
    const std::string cell = csv_cell(text);
    const size_t first = cell.find_first_not_of("\" \t");
    EXPECT_TRUE(first == cell.npos || cell.find_first_of("=+-@") != first || parse_number(cell)) << cell;
    const Cells cells = {{"id", "text", "last"}, {"a", text, "b"}};
    ASSERT_EQ(read(csv_row(cells[0]) + csv_row(cells[1])), cells) << text;
  }
}

}  // namespace
}  // namespace consilium
