#include "launcher/commands/label_options.h"

namespace consilium::launcher {

void add_label_options(po::options_description& options, data::IngestOptions& into) {
  data::LabelOptions& labels = into.labels;
  auto add = options.add_options();
  const auto option = [&](const char* name, auto& value, const char* value_name, const char* help) {
    add(name, po::value(&value)->value_name(value_name), help);
  };
  option("labels", labels.files, "FILE",
         "a table whose rows name images, studies or folders; repeatable. Without one, folders name the "
         "classes");
  option("header", labels.header, "A,B,...", "column names for a table that has none");
  option("image-column", labels.image_column, "NAME", "the column with each image's path or name");
  option("label-column", labels.label_column, "NAME", "the column with its class");
  option("patient-column", labels.patient_column, "NAME", "the column with its patient");
  option("source-column", labels.source_column, "NAME", "the column with its hospital or set");
  option("view-column", labels.view_column, "NAME", "the column with its view");
  option("split-column", labels.split_column, "NAME", "the column that says train, validation or test");
  option("where", labels.where, "CONDITION",
         "take only rows that meet it, such as view=PA or age>=18; repeatable");
  option("class", labels.rules, "CLASS:CONDITION", "define a class, such as Sick:Pneumonia=1; repeatable");
  option("map", labels.map, "FROM=TO", "rename or merge classes; FROM= leaves one out; repeatable");
  option("label", labels.label, "CLASS", "give every image this class");
  option("label-pattern", labels.label_pattern, "REGEX",
         "take the class from the path, as in '_(\\d)\\.png'");
  option("findings", labels.findings, "all|A,B,...",
         "learn these findings, of which an image may have several, in place of classes");
  add("uncertain", one_of(labels.uncertain, "uncertain", {"ignore", "positive", "negative"}),
      "what an uncertain finding (-1) becomes: ignore (the default), positive or negative");
  option("patient-pattern", labels.patient_pattern, "REGEX",
         "take the patient from the path, as in 'patient(\\d+)'");
  option("keep", labels.keep, "A,B,...",
         "store further columns, such as sex and age, which DICOM files also give");
  add("skip-bad", po::bool_switch(&into.skip_bad), "leave unreadable images out instead of stopping");
}

}  // namespace consilium::launcher
