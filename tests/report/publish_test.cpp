#include "report/publish.h"

#include <gmock/gmock.h>

#include "base/csv.h"
#include "base/temporary_folder.h"
#include "ensemble/prediction_files.h"
#include "report/latex.h"
#include "tests/ensemble/simulated.h"

namespace consilium::report {
namespace {

using namespace ensemble;
using namespace statistics;
using testing::HasSubstr;
using testing::Not;

// Two members, a control and an auxiliary model, with patients and a kept column.
Predictions whole_study(double control_signal = 1.5) {
  Predictions predictions = simulated({2, 1.8, control_signal, 2}, 2, 40, 60, Key(1));
  predictions.columns = {"sex"};
  for (size_t i = 0; i < predictions.images.size(); ++i)
    predictions.images[i] = {"a, \"" + std::to_string(1000 + i), std::to_string(i / 2), {i % 2 ? "F" : "M"}};
  predictions.models[2].role = Role::control;
  Model& auxiliary = predictions.models[3];
  auxiliary.role = Role::auxiliary;
  auxiliary.target = 2;
  for (Scores& scores : auxiliary.folds) {
    for (Probabilities* rows : {&scores.validation, &scores.test}) {
      Probabilities two;
      for (size_t i = 2; i < rows->size(); i += 3) two.insert(two.end(), {1 - (*rows)[i], (*rows)[i]});
      *rows = two;
    }
  }
  return predictions;
}

TEST(Publish, SavedResultsGiveTheSameResultsAgain) {
  const TemporaryFolder scratch;
  const std::string text =
      publish(whole_study(), {{"vote", {"m0", "m1"}, "vote"}}, {.positive = "covid"}, {scratch / "run"});
  const Saved saved = read_saved(scratch / "run");
  EXPECT_EQ(publish(saved.predictions, saved.ensembles, saved.options, {scratch / "again"}), text);
  for (const char* name : {"predictions.csv", "auxiliary.csv", "images.csv", "metrics.json", "fitted.json"})
    EXPECT_EQ(read_file(scratch / "again" / name), read_file(scratch / "run" / name)) << name;
}

TEST(Publish, AShortcutIsCalledOneOnlyIfTheControlBeatsGuessing) {
  const TemporaryFolder scratch;
  const auto page = [&](double signal) {
    publish(whole_study(signal), {}, {}, {scratch / "run", Extras{}});
    return read_file(scratch / "run/report.html");
  };
  EXPECT_THAT(page(1.5), HasSubstr(R"(class="callout warning")"));
  EXPECT_THAT(page(0), HasSubstr("not clearly better than guessing"));
}

TEST(Publish, AnIncompleteFinalIsReportedAndTheRestIsKept) {
  const TemporaryFolder scratch;
  const std::string text =
      publish(whole_study(), {{"final", {"m0", "lost"}}}, {}, {scratch / "run", Extras{}});
  EXPECT_THAT(text, HasSubstr("Ensemble 'final' is incomplete: there are no predictions from 'lost'."));
  EXPECT_THAT(text, HasSubstr("m0: accuracy"));
}

TEST(Publish, AnAuxiliaryModelIsNeverTheHeadline) {
  const TemporaryFolder scratch;
  Predictions predictions = whole_study();
  predictions.models = {predictions.models[3], predictions.models[2]};
  EXPECT_THAT(publish(predictions, {}, {}, {scratch / "run", Extras{}}), HasSubstr("m2: accuracy"));
  predictions.models.pop_back();
  EXPECT_THROW(publish(predictions, {}, {}, {scratch / "run"}), std::runtime_error);
}

TEST(Publish, ExtrasReachThePageAsText) {
  const std::string bad = "<img src=x>{{ style }}";
  const Extras extras{
      bad,
      {{bad, 0, {{1, 0.9, 1.0, 0.5}, {2, 0.5, undefined, 0.6}}}},
      {{"PNG!", bad, bad, bad, "other", 0.5}},
      R"({"classes": ["<img src=x>"], "counts": [9], "images": 9, "groups": 4, "by_source": [], "by_view": [],
                          "by_split": [], "duplicates": [], "conflicts": [], "leaks": [], "can_miss": "<img src=x>",
                          "left_out": [{"reason": "<img src=x>"}], "warnings": ["<img src=x>"]})",
      {{bad, bad, 5, 9, true}},
      {bad},
      {{bad, bad}}};
  const TemporaryFolder scratch;
  publish(whole_study(), {}, {}, {scratch / "run", extras, {bad}});
  const std::string page = read_file(scratch / "run/report.html");
  EXPECT_THAT(page, Not(HasSubstr("<img src=x>")));
  for (const char* part :
       {"<h1>&#60;img src=x&#62;{{ style }}</h1>", "base64,UE5HIQ==", "9 images form 4 groups",
        "4.0 s, failed", "Learning curves", "table-auxiliary", "table-subgroups"})
    EXPECT_THAT(page, HasSubstr(part));
  EXPECT_THAT(read_file(scratch / "run/figures/learning.svg"), Not(HasSubstr("nan")));
}

TEST(Publish, AnOutdatedReportGoesButNotTheUsersFiles) {
  const TemporaryFolder scratch;
  publish(whole_study(), {}, {}, {scratch / "run", Extras{}});
  write_file(scratch / "run/figures/mine.svg", "mine");
  publish(whole_study(), {}, {}, {scratch / "run"});
  EXPECT_TRUE(fs::exists(scratch / "run/report.html"));
  publish(whole_study(1), {}, {}, {scratch / "run"});
  EXPECT_FALSE(fs::exists(scratch / "run/report.html"));
  EXPECT_FALSE(fs::exists(scratch / "run/tables"));
  EXPECT_TRUE(fs::exists(scratch / "run/figures/mine.svg"));
}

TEST(Publish, NewImagesKeepTheFittedThresholdAndMayLackAClass) {
  Predictions development = whole_study();
  Fitted fitted = fit(development, {}, {.positive = "covid"});
  fitted.models.back().calibrations = {{2, 0.1}, {8, 0.3}};
  const Predictions external{
      development.classes,
      {},
      {{"a"}, {"b"}, {"c"}},
      targets::Targets::of_classes(3, {0, 1, 1}),
      {{{}, {0, 1, 2}}},
      {{"final", Role::ensemble, {{{}, {0.25, 0.7, 0.05, 0.15, 0.8, 0.05, 0.6, 0.3, 0.1}}}}}};
  const TemporaryFolder scratch;
  const std::string text =
      publish_as_fitted(external, fitted, {}, {.resamples = 0}, {scratch / "out", Extras{}});
  EXPECT_THAT(text, HasSubstr("no test images of pneumonia"));
  EXPECT_THAT(read_file(scratch / "out/tables/operating_point.csv"), HasSubstr("\nfinal,0.2,1,0.5,0.5,1\n"));
  EXPECT_THAT(read_file(scratch / "out/tables/calibration.csv"), HasSubstr("\nfinal,4,"));
  EXPECT_FALSE(fs::exists(scratch / "out/fitted.json"));
}

TEST(Table, NamesStayTextInEveryForm) {
  const Table table{
      "", {{"Model"}, {"Accuracy", Style::percent}}, {{"=a_b&<c>\\", Cell(0.951, {0.9, 0.97}, 0.01)}}};
  EXPECT_EQ(as_csv(table),
            "Model,Accuracy,Accuracy SD,Accuracy low,Accuracy high\n'=a_b&<c>\\,0.951,0.01,0.9,0.97\n");
  EXPECT_THAT(
      as_latex(table),
      HasSubstr(R"(=a\_b\&\textless{}c\textgreater{}\textbackslash{} & 95.1\% $\pm$ 1.0 (90.0 to 97.0) \\)"));
  EXPECT_THAT(as_html(table, "t"), HasSubstr("<td>=a_b&#38;&#60;c&#62;\\</td>"));
}

TEST(Table, LatexGetsWhatItCanSetOrIsToldWhatItNeeds) {
  const auto latex = [](const char* name) { return as_latex({"", {{"Class"}}, {{name}}}); };
  EXPECT_THAT(latex("[e\u0301\x01--≥"), HasSubstr(R"({[}é -\kern0pt -$\ge$ \\)"));
  EXPECT_THAT(latex("Łódź"), HasSubstr("fontenc"));
  EXPECT_THAT(latex("肺炎"), HasSubstr("LuaLaTeX"));
}

}  // namespace
}  // namespace consilium::report
