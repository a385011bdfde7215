#pragma once

#include <span>
#include <string>

namespace consilium::study {

/// The class that a study means by `wanted`, however the data spells it: "covid" finds "COVID-19" and
/// "SARS-CoV-2" but not "non-COVID", and "pneumonia" finds "Viral Pneumonia". None, or several that fit
/// equally, is an InputError that shows how to set `key`.
int find_class(const std::string& wanted, std::span<const std::string> classes, const std::string& key);

}  // namespace consilium::study
