#include "tests/e2e/annotate/planted_session.h"

#include "libop/base/error.h"
#include "libop/base/text.h"
#include "libop/session/profile_builder.h"
#include "libop/session/writing/session_writer.h"

namespace op::test {

std::string build_id_by_readelf(const std::string& file) {
  const std::string notes = run_ok({"readelf", "-n", file});
  const size_t start = notes.find("Build ID: ") + 10;
  std::string id;
  for (size_t at = start; notes.at(at) != '\n'; at += 2) {
    id += static_cast<char>(parse_number(notes.substr(at, 2), 16).value());
  }
  return id;
}

void PlantedSession::SetUp() {
  SKIP_UNLESS_INSTALLED("objdump");
  std::filesystem::create_directory(dir_ / "src");
  std::filesystem::create_directory(dir_ / "bin");
  write_file(source_, read_file(source_path("tests/workloads/annotated.c")));
}

// GNU ld gives the code of a position-independent program the same offsets as addresses.
void PlantedSession::build(const Words& flags, const std::string& compiler) {
  Words command = {compiler, "-O2", "-fPIE", "-pie", "-Wl,--build-id", source_, "-o", program_};
  command.insert(command.end(), flags.begin(), flags.end());
  run_ok(command, {.directory = dir_ / "bin"});
}

std::vector<DumpedInstruction> PlantedSession::instructions(const std::string& function,
                                                            const Words& flags) const {
  Words command = {"objdump", "--no-show-raw-insn", "--disassemble=" + function, program_};
  command.insert(command.end(), flags.begin(), flags.end());
  std::vector<DumpedInstruction> found;
  for (const std::string& line : split(run_ok(command), '\n')) {
    const size_t colon = line.find(":\t");
    if (colon != line.npos) found.push_back({*parse_number(trim(line.substr(0, colon)), 16), line});
  }
  if (found.empty()) fail("objdump does not show {}", function);
  return found;
}

uint64_t PlantedSession::return_address(const std::string& caller,
                                        const std::string& callee) const {
  const std::vector<DumpedInstruction> code = instructions(caller);
  for (size_t i = 0; i + 1 < code.size(); ++i) {
    if (code[i].line.ends_with("<" + callee + ">")) return code[i + 1].address;
  }
  fail("{} does not call {}", caller, callee);
}

std::vector<Planted> PlantedSession::on_every_instruction() const {
  std::vector<Planted> samples;
  for (const char* function : {"main", "descend", "leaf"}) {
    for (const DumpedInstruction& instruction : instructions(function)) {
      samples.push_back({{instruction.address}, samples.size() + 1});
    }
  }
  return samples;
}

std::vector<Planted> PlantedSession::with_stacks() const {
  uint64_t in_stir = 0;
  for (const DumpedInstruction& instruction : instructions("leaf")) {
    if (instruction.line.find("mul") != std::string::npos) in_stir = instruction.address;
  }
  const uint64_t recursion = return_address("descend", "descend");
  return {{{return_address("main", "descend"), recursion, recursion,
            return_address("descend", "leaf"), in_stir},
           100},
          {{instructions("main").front().address}, 25}};
}

void PlantedSession::plant(const std::vector<Planted>& samples) const {
  ProfileBuilder builder;
  const ImageId image = builder.image({image_.kind, image_.path, {build_id_by_readelf(program_)}});
  const ContextId context = builder.context({image, 7, 7, 0, "annotated"});
  Ledger ledger;
  RecordingInfo recording{.machine = {.cpu_name = "Test"},
                          .metrics = {{.name = "TICKS", .count = 1000}}};
  for (const Planted& planted : samples) {
    StackId stack = kStackRoot;
    for (const uint64_t& address : planted.stack) {
      const bool is_caller = &address != &planted.stack.back();
      if (is_caller) recording.run.unwind = UnwindMethod::dwarf;
      stack = builder.stack(stack, builder.frame({image, FileOffset(address), is_caller}));
    }
    builder.add(Count{0, stack, context, 1, 1, planted.samples, planted.samples * 1000});
    ledger.received = ledger.attributed += planted.samples;
  }
  const SessionDirectory directory(session_, SessionDirectory::Policy::personal);
  SessionWriter writer(directory, recording, {});
  writer.flush(builder.profile(), ledger);
  writer.finish();
}

Result PlantedSession::run_tool(const std::string& name, const Words& arguments) const {
  Words command = {tool(name), "--session-dir=" + session_};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run(command, {.directory = dir_.path()});
}

std::string PlantedSession::output_of(const std::string& name, const Words& arguments) const {
  const Result result = run_tool(name, arguments);
  EXPECT_EQ(result.status, 0) << result;
  EXPECT_EQ(result.err, "");
  return result.out;
}

std::vector<MarginLine> margin_lines(const std::string& output) {
  constexpr size_t kColon = 15;
  std::vector<MarginLine> lines;
  for (const std::string& line : split(output, '\n')) {
    if (line.size() <= kColon || line[kColon] != ':' || line.starts_with(" * ")) continue;
    lines.push_back({parse_number(trim(line.substr(0, 6))).value_or(0), line.substr(kColon + 1)});
  }
  return lines;
}

uint64_t samples_on(const std::string& output, const std::string& marker) {
  for (const MarginLine& line : margin_lines(output)) {
    if (line.text.find(marker) != std::string::npos) return line.samples;
  }
  fail("no line holds {} in:\n{}", marker, output);
}

std::string without_preamble(const std::string& output) {
  return output.substr(output.find("\n */\n") + 5);
}

}  // namespace op::test
