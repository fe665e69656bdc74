#include "libop/base/program/options.h"

#include <popt.h>

#include <cstdlib>
#include <deque>

#include "libop/base/error.h"
#include "libop/base/handle.h"
#include "libop/base/program/program.h"
#include "libop/base/program/version.h"
#include "libop/base/text.h"

namespace op {

// The options as popt wants them. popt knows no abbreviations, so each is a hidden entry.
class Options::Table {
 public:
  Table(const Options& options, Arguments arguments) : words_(std::move(arguments)) {
    for (const Option& option : options.options_) {
      const int number = static_cast<int>(&option - options.options_.data()) + 1;
      const unsigned kind = option.takes == Takes::nothing ? POPT_ARG_NONE : POPT_ARG_STRING;
      const std::string& name = option.name.long_name;
      entries_.push_back({name.c_str(), option.name.short_name, kind, nullptr, number,
                          option.help.c_str(),
                          option.placeholder.empty() ? nullptr : option.placeholder.c_str()});
      for (size_t length = 1; length <= name.size(); ++length) {
        const std::string prefix = name.substr(0, length);
        if (options.meanings(prefix) != std::vector{&option}) continue;
        entries_.push_back({prefixes_.emplace_back(prefix).c_str(), '\0',
                            kind | POPT_ARGFLAG_DOC_HIDDEN, nullptr, number, nullptr, nullptr});
      }
    }
    entries_.push_back(POPT_TABLEEND);
    argv_.push_back(options.about_.name.c_str());
    for (const std::string& word : words_) argv_.push_back(word.c_str());
    argv_.push_back(nullptr);
    const unsigned flags = options.about_.stop_at_operand ? POPT_CONTEXT_POSIXMEHARDER : 0;
    context_.reset(poptGetContext(nullptr, static_cast<int>(argv_.size()) - 1, argv_.data(),
                                  entries_.data(), flags | POPT_CONTEXT_NO_EXEC));
  }

  poptContext context() const { return context_.get(); }

  std::string print(void (*printer)(poptContext, FILE*, int), const std::string& tail) const {
    poptSetOtherOptionHelp(context(), tail.c_str());
    char* buffer = nullptr;
    size_t size = 0;
    FILE* stream = open_memstream(&buffer, &size);
    printer(context(), stream, 0);
    std::fclose(stream);
    const Handle<char, std::free> text(buffer);
    return {text.get(), size};
  }

 private:
  Arguments words_;
  std::deque<std::string> prefixes_;
  std::vector<const char*> argv_;
  std::vector<poptOption> entries_;
  Handle<poptContext_s, poptFreeContext> context_;
};

Options::Options(About about) : about_(std::move(about)) {
  add({"help", '?'}, Takes::nothing, "", "show this help", nullptr);
  add({"usage"}, Takes::nothing, "", "show a short summary of the options", nullptr);
  add({"version", 'v'}, Takes::nothing, "", "show the version", nullptr);
}

void Options::add(Name name, Takes takes, std::string placeholder, std::string help,
                  Handler handler) {
  // A tool may want a standard option's letter for itself.
  for (Option& earlier : options_) {
    if (earlier.name.short_name == name.short_name) earlier.name.short_name = '\0';
  }
  options_.push_back({std::move(name), takes, std::move(placeholder), std::move(help),
                      std::move(handler), generation_});
}

void Options::flag(Name name, std::string help, bool& target) {
  flag(std::move(name), std::move(help), [&target] { target = true; });
}

void Options::flag(Name name, std::string help, std::function<void()> handler) {
  add(std::move(name), Takes::nothing, "", std::move(help),
      [handler = std::move(handler)](const std::string&) { handler(); });
}

void Options::value(Name name, std::string placeholder, std::string help, std::string& target) {
  value(std::move(name), std::move(placeholder), std::move(help),
        [&target](const std::string& text) { target = text; });
}

void Options::value(Name name, std::string placeholder, std::string help, Handler handler) {
  add(std::move(name), Takes::value, std::move(placeholder), std::move(help), std::move(handler));
}

void Options::list(Name name, std::string placeholder, std::string help,
                   std::vector<std::string>& target) {
  value(std::move(name), std::move(placeholder), std::move(help),
        [&target](const std::string& text) {
          for (std::string& piece : split(text)) target.push_back(std::move(piece));
        });
}

void Options::optional_value(Name name, std::string placeholder, std::string help, Handler handler,
                             WordTest is_value) {
  add(std::move(name), Takes::optional_value, "[" + std::move(placeholder) + "]", std::move(help),
      std::move(handler));
  options_.back().is_value = is_value;
}

std::vector<const Options::Option*> Options::meanings(std::string_view prefix) const {
  std::vector<const Option*> found;
  for (const Option& option : options_) {
    if (option.name.long_name == prefix) return {&option};
    if (!option.name.long_name.starts_with(prefix)) continue;
    if (found.empty() || found.front()->generation == option.generation) found.push_back(&option);
  }
  return found;
}

const Options::Option* Options::named_by(std::string_view word) const {
  if (word.starts_with("--")) {
    const std::vector<const Option*> found = meanings(word.substr(2));
    return found.size() == 1 ? found.front() : nullptr;
  }
  for (const Option& option : options_) {
    if (word == std::string{'-', option.name.short_name}) return &option;
  }
  return nullptr;
}

// popt's own optional values would swallow any next word.
Arguments Options::attach_optional_values(const Arguments& arguments) const {
  Arguments words;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const Option* option = named_by(*word);
    if (option == nullptr || option->takes != Takes::optional_value) {
      words.push_back(*word);
      continue;
    }
    words.push_back("--" + option->name.long_name + "=");
    if (option->is_value != nullptr && word + 1 != arguments.end() && option->is_value(word[1])) {
      words.back() += *++word;
    }
  }
  return words;
}

void Options::refuse(std::string_view word, int popt_error) const {
  if (about_.on_bad_option != nullptr) about_.on_bad_option(word, popt_error == POPT_ERROR_NOARG);
  std::string cause = poptStrerror(popt_error);
  if (popt_error == POPT_ERROR_BADOPT && word.starts_with("--")) {
    const std::string_view typed = word.substr(2, word.find('=') - 2);
    std::vector<std::string> names;
    for (const Option& option : options_) names.push_back(option.name.long_name);
    if (const auto found = meanings(typed); found.size() > 1) {
      cause = fmt::format("it could be --{} or --{}", found[0]->name.long_name,
                          found[1]->name.long_name);
    } else if (const auto near = nearest(typed, names)) {
      cause += fmt::format(" (did you mean --{}?)", *near);
    }
  }
  fail("{}: {}. See {} --help", printable(word), cause, about_.name);
}

std::optional<Arguments> Options::parse(const Arguments& arguments) const {
  const Table table(*this, attach_optional_values(arguments));
  int number = 0;
  while ((number = poptGetNextOpt(table.context())) > 0) {
    const Option& option = options_[number - 1];
    const std::string& name = option.name.long_name;
    const Handle<char, std::free> text(poptGetOptArg(table.context()));
    if (!option.handler) {
      print_result(name == "help"    ? help()
                   : name == "usage" ? table.print(poptPrintUsage, about_.operands)
                                     : version_line(about_.name));
      return std::nullopt;
    }
    try {
      option.handler(text ? text.get() : "");
    } catch (const Error& error) {
      if (error.is_verbatim()) throw;
      throw Error(fmt::format("--{}: {}", name, error.what()))
          .with_exit_status(error.exit_status());
    }
  }
  if (number < -1) refuse(poptBadOption(table.context(), POPT_BADOPTION_NOALIAS), number);

  Arguments operands;
  while (const char* word = poptGetArg(table.context())) operands.emplace_back(word);
  // A command's own words must reach it untouched.
  if (about_.stop_at_operand)
    operands.assign(arguments.end() - std::ssize(operands), arguments.end());
  return operands;
}

std::string Options::help() const {
  std::string text = Table(*this, {}).print(poptPrintHelp, "[OPTION...] " + about_.operands);
  text.insert(text.find('\n') + 1, about_.summary + "\n\n");
  if (about_.examples.empty()) return text;
  text += "\nExamples:\n";
  for (const std::string& line : split(about_.examples, '\n')) {
    text += fmt::format("  {}\n", trim(line));
  }
  return text;
}

}  // namespace op
