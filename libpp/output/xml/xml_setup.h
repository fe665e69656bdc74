#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "libpp/output/report.h"
#include "libpp/report/measure.h"

namespace op {

// The value may be an untrusted name.
void set_attribute(pugi::xml_node element, const char* name, std::string_view value);
void set_attribute(pugi::xml_node element, const char* name, int64_t value);

// XML's classes leave out processes and threads, since those are elements.
struct XmlClasses {
  std::vector<ClassId> of_class;   // by the selection's class
  std::vector<std::string> names;  // empty strings if the document has no <classes>
  std::vector<Measure> measures;
};

// Writes the attributes of <profile>, and its <options>, <setup> and <classes>.
XmlClasses write_xml_setup(const Report& report, pugi::xml_node profile);

}  // namespace op
