#include <gtest/gtest.h>

#include "daemon/unwind/unwind_table.h"
#include "tests/support/binutils.h"
#include "tests/support/command.h"
#include "tests/support/paths.h"
#include "tests/unit/daemon/collect/replay.h"

namespace op::test {
namespace {

class BuiltBinary final : public Binary {
 public:
  explicit BuiltBinary(const Path& path)
      : Binary(Image{.path = "/app"}), file_(ElfFile::open(path)), table_(*file_) {}
  UnwindTable* unwind_table() override { return &table_; }

 private:
  std::unique_ptr<ElfFile> file_;
  UnwindTable table_;
};

// Samples as the kernel writes them for a precise event: the registers have the sampled address,
// but the stack pointer and the call chain are those of the interrupt.
class PreciseSamples : public testing::Test {
 protected:
  static constexpr uint64_t kBase = 0x100000;

  static perf_event_attr attr() {
    perf_event_attr attr = RecordWriter::usual_attr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
                                                    PERF_SAMPLE_STACK_USER);
    attr.sample_regs_user = 0x180;  // sp and ip
    attr.sample_stack_user = 256;
    return attr;
  }
  void SetUp() override {
    SKIP_UNLESS_INSTALLED("x86_64-linux-gnu-gcc");
    const std::string path = compile("stacks/skid_x86_64.s", dir_ / "app", {"-shared", "-nostdlib"},
                                     "x86_64-linux-gnu-gcc");
    symbols_ = nm(path);
    replay_.system.binaries["/app"] = std::make_shared<BuiltBinary>(path);
    replay_.exec({}, "/app");
    replay_.feed(replay_.writer.mmap2({}, {kBase, 0x4000, "/app"}));
  }

  uint64_t at(const std::string& label) const { return kBase + symbols_.at(label).address; }
  Folded one(const Words& labels, const std::string& root = "") const {
    std::string stack = "/app: " + root;
    for (const std::string& label : labels) stack += fmt::format("/app+{:x};", at(label) - kBase);
    stack.pop_back();
    return {{stack, 1}};
  }
  Folded replay(uint64_t sampled, uint64_t registers_pc, const std::vector<uint64_t>& chain,
                const std::vector<uint64_t>& stack) {
    SyntheticSample sample{sampled, sampled >= kKernelStart, 1, chain, {0x7ffc0000, registers_pc}};
    for (const uint64_t word : stack) sample.stack += bytes_of(word);
    replay_.feed(replay_.writer.sample({}, sample));
    return replay_.take();
  }
  Folded skid(const std::string& from, const std::string& to, const std::vector<uint64_t>& stack) {
    return replay(at(from), at(from), {static_cast<uint64_t>(PERF_CONTEXT_USER), at(to)}, stack);
  }

 private:
  TempDir dir_;
  std::map<std::string, NmSymbol> symbols_;
  Replay replay_{{.unwind = UnwindMethod::dwarf, .machine = Architecture::x86_64}, {}, attr()};
};

TEST_F(PreciseSamples, AreUnwoundFromWhereTheRegistersWereTaken) {
  EXPECT_EQ(skid("outer", "before_call", {0, at("in_root")}), one({"in_root", "outer"}));
  // Without a chain, registers that have an address of their own are believed.
  EXPECT_EQ(replay(at("outer"), at("before_call"), {}, {0, at("in_root")}),
            one({"in_root", "outer"}));
}

TEST_F(PreciseSamples, KeepTheirCallersAcrossACallOrAReturn) {
  EXPECT_EQ(skid("before_call", "inner", {at("after_call"), 0, at("in_root")}),
            one({"in_root", "before_call"}));
  EXPECT_EQ(skid("inner", "later", {0, at("in_root")}), one({"in_root", "after_call", "inner"}));
}

TEST_F(PreciseSamples, TakeNoCallersFromAnUnrelatedFunction) {
  EXPECT_EQ(replay(at("unrelated"), at("later"), {}, {0, at("in_root")}),
            one({"unrelated"}, "[truncated];"));
  EXPECT_EQ(replay(at("inner"), kKernelStart, {}, {}), one({"inner"}, "[truncated];"));
}

TEST_F(PreciseSamples, InTheKernelTakeNoCallersFromElsewhere) {
  const auto user = static_cast<uint64_t>(PERF_CONTEXT_USER);
  const auto kernel = static_cast<uint64_t>(PERF_CONTEXT_KERNEL);
  EXPECT_EQ(replay(kKernelStart, at("later"), {user, at("later")}, {0, at("in_root")}),
            (Folded{{"/app: [truncated];kernel+0", 1}}));
  const std::vector<uint64_t> chain = {kernel, kKernelStart + 0x900, kKernelStart + 0x500};
  EXPECT_EQ(replay(kKernelStart, at("later"), chain, {0, at("in_root")}),
            (Folded{{one({"in_root", "later"}).begin()->first + ";[unknown]+0;kernel+0", 1}}));
}

}  // namespace
}  // namespace op::test
