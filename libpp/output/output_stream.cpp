#include "libpp/output/output_stream.h"

#include <absl/strings/ascii.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <string>

#include "libop/base/files/draft_file.h"
#include "libop/base/program/program.h"
#include "libop/base/text.h"

namespace op {
namespace {

constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};

std::atomic<const char*> draft_to_remove = nullptr;

void remove_draft_and_end(int number) {
  if (const char* draft = draft_to_remove) unlink(draft);
  signal(number, SIG_DFL);
  raise(number);
}

// A link stays a link, and its file is replaced. /dev/stdout and its like name a descriptor, which
// must be written to whatever it is open on.
Path file_behind_links(const Path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  Path target = path;
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(target, error); ++links) {
    const Path directory =
        std::filesystem::canonical(std::filesystem::absolute(target).parent_path(), error);
    if (error || directory.native().starts_with("/proc/")) return path;
    target = directory / std::filesystem::read_symlink(target, error);
  }
  return target;
}

}  // namespace

// A draft that a signal does not leave behind.
class OutputStream::File : public DraftFile {
 public:
  explicit File(const Path& path) : DraftFile(file_behind_links(path)), name_(draft()) {
    draft_to_remove = name_.c_str();
    for (const int number : kEndingSignals) {
      struct sigaction old {};
      sigaction(number, nullptr, &old);
      if (old.sa_handler == SIG_DFL) signal(number, remove_draft_and_end);
    }
  }
  ~File() { draft_to_remove = nullptr; }

 private:
  std::string name_;
};

OutputStream::OutputStream(const Path& path) : path_(path == "-" ? Path() : path) {}

OutputStream::~OutputStream() = default;

bool OutputStream::is_terminal() const {
  if (path_.empty()) return isatty(STDOUT_FILENO) != 0;
  std::error_code error;
  if (!std::filesystem::is_character_file(path_, error)) return false;
  return isatty(UniqueFd(open(path_.c_str(), O_WRONLY | O_NOCTTY | O_NONBLOCK)).get()) != 0;
}

void OutputStream::flush() {
  const std::string_view bytes(buffer_.data(), buffer_.size());
  if (path_.empty()) {
    print_result(bytes);
  } else {
    if (!file_) file_ = std::make_unique<File>(path_);
    file_->write(bytes);
  }
  buffer_.clear();
}

void OutputStream::finish() {
  flush();
  if (file_) file_->commit();
  file_.reset();
}

void warn_of_misleading_name(const Path& file, std::string_view format, const Notify& notify) {
  const std::string ending = absl::AsciiStrToLower(file.extension().native());
  for (const char* foreign :
       {".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".pdf", ".ps", ".eps",
        ".xls", ".xlsx", ".ods", ".doc", ".docx", ".zip"}) {
    if (ending != foreign) continue;
    notify(fmt::format(
        "warning: {} holds {}, whatever its name says. For a picture name it *.svg, for a page "
        "*.html, and for a spreadsheet *.csv.",
        printable(file.native()), format == "text" ? "text" : fmt::format("{} output", format)));
  }
}

}  // namespace op
