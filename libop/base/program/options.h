#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace op {

using Arguments = std::vector<std::string>;

// A tool's command line, parsed by popt. Adds --help, --usage and --version, and lets long options
// be abbreviated.
class Options {
 public:
  struct About {
    std::string name;
    std::string operands;  // "[profile specification]"
    std::string summary;
    std::string examples;          // lines shown at the end of --help
    bool stop_at_operand = false;  // the operands are a command with options of its own
    // For a tool with fixed messages of its own: it may throw in place of the usual error.
    void (*on_bad_option)(std::string_view word, bool lacks_value) = nullptr;
  };
  struct Name {
    std::string long_name;
    char short_name = '\0';
  };
  // May throw Error; the option's name is put before its message unless that is verbatim.
  using Handler = std::function<void(const std::string&)>;
  using WordTest = bool (*)(std::string_view word);

  explicit Options(About about);

  void flag(Name name, std::string help, bool& target);
  void flag(Name name, std::string help, std::function<void()> handler);
  void value(Name name, std::string placeholder, std::string help, std::string& target);
  void value(Name name, std::string placeholder, std::string help, Handler handler);
  // Comma-separated and repeatable.
  void list(Name name, std::string placeholder, std::string help, std::vector<std::string>& target);
  // --name or --name=VALUE. The bare form gives "", or the next word if `is_value` accepts that.
  void optional_value(Name name, std::string placeholder, std::string help, Handler handler,
                      WordTest is_value = nullptr);

  // Options declared from here on never take an abbreviation away from an earlier one, so old
  // scripts keep working. Call it before each release's new options.
  void begin_additions() { ++generation_; }

  // Runs the handlers in command-line order and gives the operands; `arguments` lacks argv[0].
  // Gives nothing once it has answered --help, --usage or --version on stdout.
  std::optional<Arguments> parse(const Arguments& arguments) const;

  std::string help() const;

 private:
  enum class Takes { nothing, value, optional_value };
  struct Option {
    Name name;
    Takes takes;
    std::string placeholder;
    std::string help;
    Handler handler;
    int generation;
    WordTest is_value = nullptr;
  };
  class Table;

  void add(Name name, Takes takes, std::string placeholder, std::string help, Handler handler);
  std::vector<const Option*> meanings(std::string_view prefix) const;
  const Option* named_by(std::string_view word) const;
  Arguments attach_optional_values(const Arguments& arguments) const;
  [[noreturn]] void refuse(std::string_view word, int popt_error) const;

  About about_;
  std::vector<Option> options_;
  int generation_ = 0;
};

}  // namespace op
