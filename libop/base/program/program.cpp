#include "libop/base/program/program.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <new>

#include "libop/base/error.h"

namespace op {
namespace {

[[noreturn]] void fail_to_print() {
  // A reader that has seen enough, such as head, is not worth a message.
  if (errno == EPIPE) throw Error("").verbatim().with_exit_status(0);
  fail_errno("write to standard output");
}

// The next file opened would take a closed stream's number, and be sent what we print.
// Printing still fails, and a command that we run still finds the stream closed.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

}  // namespace

int run_main(std::string_view name, int argc, char** argv,
             const std::function<int(const Arguments&)>& body) {
  occupy_closed_streams();
  try {
    if (getuid() != geteuid() || getgid() != getegid()) {
      fail("it is not safe to run setuid or setgid; clear that bit and use sudo");
    }
    const int status = body(Arguments(argv + std::min(argc, 1), argv + argc));
    if (std::fflush(stdout) != 0) fail_to_print();
    return status;
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (!error.is_verbatim()) {
      print_notice(fmt::format("{} error: {}", name, message));
    } else if (!message.empty()) {
      print_notice(message);
    }
    return error.exit_status();
  } catch (const std::bad_alloc&) {
    print_notice(fmt::format("{} error: out of memory", name));
  } catch (const std::exception& error) {
    print_notice(fmt::format("{} error: {}", name, error.what()));
  }
  return 1;
}

void print_result(std::string_view text) {
  if (text.empty()) return;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail_to_print();
  }
}

void print_notice(std::string_view line) {
  const std::string whole = std::string(line) + '\n';
  std::fwrite(whole.data(), 1, whole.size(), stderr);
}

}  // namespace op
