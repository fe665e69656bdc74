// Sessions and archives that were copied from several machines.
#include "libop/session/format/envelope.h"
#include "libop/session/format/manifest.h"
#include "libop/session/profile_builder.h"
#include "tests/e2e/opreport/made_session.h"
#include "tests/support/skip.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class CopiedSessions : public MadeSession {
 protected:
  // Of one sample in a JIT's code, and two readings of a level.
  std::string record_on(const std::string& host, const std::string& method, uint64_t bytes) {
    const SessionDirectory place(directory_ / host, SessionDirectory::Policy::personal);
    SessionWriter writer(place,
                         {.machine = {.host_name = host},
                          .metrics = {{.name = "HELD",
                                       .count = 1,
                                       .unit = Unit::bytes,
                                       .combining = Combining::level,
                                       .exact = true}}},
                         {});
    ProfileBuilder builder;
    const ImageId code = builder.image(
        {.kind = ImageKind::jit, .path = "7.jo", .symbols = {{.size = 8, .name = method}}});
    const StackId stack = builder.stack(kStackRoot, builder.frame({code}));
    const ContextId context =
        builder.context({builder.image({.kind = ImageKind::task, .path = "vm"})});
    builder.add(Count{0, stack, context, 1000, 10, 1, bytes});
    builder.add(Count{0, stack, context, 2000, 10, 1, bytes / 2});
    writer.flush(builder.profile(), {});
    writer.finish();
    return place.path();
  }

  std::string opreport(Words words) const {
    words.insert(words.begin(), tool("opreport"));
    return run_ok(words, {.directory = directory_.path()});
  }
};

TEST_F(CopiedSessions, KeepTheirOwnJitNamesAndPeaks) {
  const std::string both =
      "session:" + record_on("a", "first", 100) + "," + record_on("b", "second", 30);
  EXPECT_THAT(opreport({"--format=folded", both}),
              ContainsRegex("first[^\n]* 100\n.*second[^\n]* 30\n$"));
  EXPECT_THAT(opreport({"--format=folded", both, "host:b"}), Not(HasSubstr("first")));
  EXPECT_THAT(opreport({"--by=host", both}), ContainsRegex("\n100 +76.9231 +a\n30 +23.0769 +b\n"));
}

TEST_F(CopiedSessions, ArchivesWithOtherBuildsAtOnePathAddUp) {
  SKIP_UNLESS_SAMPLING();
  for (const std::string host : {"a", "b"}) {
    const Path program = compile("split.c", directory_ / "program", {"-Dheavy=heavy_on_" + host});
    const Path session = directory_.path() / host / "samples/current";
    run_ok({tool("operf"), "-d", directory_ / host, program});
    Manifest manifest = open_manifest(read_file(session / kManifestName), session);
    manifest.info.machine.host_name = host;
    write_file(session / kManifestName, seal(encode_manifest(manifest), 0));
    std::filesystem::remove_all(session / kKeptImagesName);
    run_ok({tool("oparchive"), "--session-dir", directory_ / host, "-o",
            directory_ / ("copies/" + host)});
    std::filesystem::remove(program);
  }
  for (const std::string host : {"a", "b"}) {
    const std::string alone = opreport({"--format=folded", "archive:copies/" + host});
    EXPECT_THAT(alone, HasSubstr("heavy_on_" + host));
    EXPECT_EQ(opreport({"--format=folded", "session:./copies/*", "host:" + host}), alone);
  }
  EXPECT_THAT(opreport({"-l", "session:copies/a,copies/b"}),
              testing::AllOf(HasSubstr("heavy_on_a"), HasSubstr("heavy_on_b")));
}

}  // namespace
}  // namespace op::test
