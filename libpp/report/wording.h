#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libpp/symbolize/function.h"

// How reports put numbers, times and places into words.
namespace op {

// "1 file" or "2 files". `plural` is for a noun that does not just add an s.
std::string counted(uint64_t number, std::string_view noun, std::string_view plural = {});

// "a.c" or "a.c and 2 more files", for `files` in all. It is `printable`.
std::string first_of_files(std::string_view first, size_t files);

// "a.c:12", or with the whole path. It is `printable`.
std::string line_text(SourceLine line, bool long_name = false);

std::string milliseconds_text(uint64_t ns);      // "1234.5"
std::string seconds_text(uint64_t ns);           // "1.235 s"
std::string short_duration(double nanoseconds);  // "850ns", "12.3us", "4.56s"

// At most `limit` characters of valid UTF-8, the last of them an ellipsis if any were left out.
std::string abbreviate(std::string_view text, size_t limit);

}  // namespace op
