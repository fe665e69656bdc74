// Reports of wall-clock sessions in which every moment is known.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/e2e/waiting/scripted_threads.h"

namespace op::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Words calling(Words own, const std::string& call) {
  own.insert(own.begin(), "c:start_thread");
  own.insert(own.end(), {"c:" + call, "c:futex_wait"});
  return own;
}

Stretch for_mutex(int32_t tid, uint64_t begin_ms, uint64_t end_ms, const std::string& lock,
                  int32_t holder = 0) {
  return {tid,    begin_ms, end_ms,  calling({"serve", "look_up"}, "pthread_mutex_lock"),
          "lock", lock,     "mutex", holder};
}

Stretch for_work(int32_t tid, uint64_t end_ms, const std::string& function = "next_job") {
  return {tid, 0, end_ms, calling({function}, "pthread_cond_wait"), "lock", "jobs", "condition"};
}

// Ten seconds. The main thread computes and then reads, and another fights for a mutex.
class BusyServer : public testing::Test {
 protected:
  BusyServer() { add_threads(4000); }

  void add_threads(uint64_t lock_ms) {
    session_.add({100, 0, 3000, {"main", "parse", "c:memcpy"}, "running"});
    session_.add({100, 3000, 10'000, {"main", "load", "c:fread", "c:read"}, "disk"});
    session_.add(for_mutex(101, 0, lock_ms, "cache_lock"));
    session_.add({101, lock_ms, lock_ms + 1000, {"c:start_thread", "serve"}, "runnable"});
    for (int32_t tid = 200; tid < 250; ++tid) session_.add(for_work(tid, 10'000));
    session_.record();
  }

  ScriptedThreads session_;
};

TEST_F(BusyServer, TheBareReportStartsWithEachThreadsStates) {
  const std::string out = session_.report({});
  EXPECT_THAT(out, testing::StartsWith("./server: 10.000 s elapsed, 52 threads in 1 process\n"));
  EXPECT_THAT(out, ContainsRegex("thread +count +total ms +running +runnable +lock +disk +mostly\n"
                                 "server .main. +1 +10000.0 +30.0% +- +- +70.0% +disk in load\n"
                                 "worker-101 +1 +5000.0 +- +20.0% +80.0% +- +lock in look_up\n"
                                 "worker-. .idle. +50 +500000.0 .* condition in next_job\n"));
  EXPECT_THAT(out, ContainsRegex("function\n7000.0 +46.7 +disk +load\n4000.0 +26.7 +lock +look_up\n"
                                 "3000.0 +20.0 +running +memcpy\n"));
}

TEST_F(BusyServer, TablesChargeAWaitToItsCallerAndARunningSampleToItself) {
  EXPECT_THAT(session_.report({"-l"}),
              ContainsRegex("ms +% +state .*\n"
                            "7000.0 +28.0000 +disk +server +load\n"
                            "4000.0 +16.0000 +lock +server +look_up\n"
                            "3000.0 +12.0000 +running +libc.so.6 +memcpy\n"
                            "1000.0 +4.0000 +runnable +server +serve\n"
                            "10000.0 +40.0000 +condition .* 50 threads in next_job[^\n]*\n$"));
  EXPECT_THAT(session_.report({"-l", "-i", "fread"}),
              ContainsRegex("\n7000.0 +100.000 .*fread\n$"));
  for (const char* view : {"-l", "--tree"}) {
    EXPECT_THAT(session_.report({view, "-e", "load"}), Not(HasSubstr("7000.0"))) << view;
  }
}

TEST_F(BusyServer, StatesAndWaitsSelectAndSeparate) {
  EXPECT_THAT(session_.report({"-ln", "state:blocked", "wait:disk"}),
              ContainsRegex("^7000.0 +100.000 +disk +load\n$"));
  EXPECT_THAT(session_.report({"-ln", "--separate=state", "tid:101"}),
              ContainsRegex("^4000.0 +100.000 +0 +0 +lock +look_up\n0 +0 +1000.0 +100.000 "));
  EXPECT_THAT(session_.report({"--by=wait"}), ContainsRegex("\n7000.0 [^\n]* disk\n"));
}

TEST_F(BusyServer, APeriodTakesItsShareOfALongWait) {
  const std::string out = session_.report({"-ln", "tid:100", "time:2.5..4"});
  EXPECT_THAT(out, ContainsRegex("^1000.0 [^\n]* load\n500.0 [^\n]* memcpy\n$"));
  const std::string steps = session_.report({"-n", "--by=time", "tid:100"});
  EXPECT_THAT(steps, testing::MatchesRegex("(1000.0 +10.0000 [^\n]*\n){10}"));
}

TEST_F(BusyServer, StacksEndInTheirState) {
  EXPECT_EQ(session_.report({"--format=folded"}),
            "server;[idle: 50 threads in next_job, as one] 10000000000\n"
            "server;main;load;fread;read;[blocked: disk] 7000000000\n"
            "server;main;parse;memcpy 3000000000\n"
            "server;start_thread;serve;[runnable] 1000000000\n"
            "server;start_thread;serve;look_up;pthread_mutex_lock;futex_wait;[blocked: lock] "
            "4000000000\n");
  for (const Words& view : std::vector<Words>{{"--tree"},
                                              {"-c"},
                                              {"-c", "--xml"},
                                              {"-c", "--format=json"},
                                              {"-c", "--format=csv"},
                                              {"--format=flamegraph"},
                                              {"--format=callgrind"},
                                              {"--format=dot"}}) {
    EXPECT_THAT(session_.report(view), HasSubstr("[blocked: disk]")) << view.back();
  }
  EXPECT_THAT(run_ok({"gzip", "-d"}, {.input = session_.report({"--format=pprof"})}),
              HasSubstr("[blocked: disk]"));
}

TEST_F(BusyServer, IdleThreadsAreShownOnRequest) {
  EXPECT_THAT(session_.run_tool("opreport", {"-l"}).err, HasSubstr("--show-idle"));
  EXPECT_THAT(session_.report({"-ln", "--show-idle"}),
              ContainsRegex("^500000.0 [^\n]* next_job\n"));
  EXPECT_THAT(session_.report({"-ln", "tid:200,201,202"}),
              ContainsRegex("^30000.0 .* next_job\n$"));
  EXPECT_THAT(session_.report({"-ln", "wait:lock"}), ContainsRegex("\n10000.0 [^\n]*.idle: 50"));
}

TEST_F(BusyServer, LocksAreRankedApartFromConditions) {
  EXPECT_THAT(session_.report({"--locks"}),
              ContainsRegex("^Contended[^\n]*\n[^\n]*\n4000.0 +100.0 +1 +mutex +cache_lock\n"
                            "4000.0 +100.0 +look_up < serve\n\nConditions[^\n]*\n[^\n]*\n"
                            "500000.0 +100.0 +50 +condition +jobs\n"));
  EXPECT_THAT(session_.run_tool("opreport", {"--locks", "--format=folded"}).err,
              HasSubstr("select wait:lock"));
}

TEST_F(BusyServer, OpdiffChargesWaitsToTheirCallers) {
  add_threads(1000);
  EXPECT_THAT(session_.run_tool("opdiff", {"--all"}).out,
              ContainsRegex("\n *4000.0 +1000.0 +-3000.0 [^\n]* look_up\n"));
}

bool folds_any(const std::vector<Stretch>& stretches, const Words& words = {}) {
  ScriptedThreads session;
  for (const Stretch& stretch : stretches) session.add(stretch);
  session.record();
  Words arguments = {"--format=folded"};
  arguments.insert(arguments.end(), words.begin(), words.end());
  return session.report(arguments).find("[idle") != std::string::npos;
}

TEST(IdleThreads, AHungProcessKeepsItsMainThreadAndThoseThatWaitAlone) {
  ScriptedThreads session;
  session.add(for_work(100, 1000));  // just where the pool waits
  for (int32_t tid = 101; tid <= 105; ++tid) {
    session.add(for_work(tid, 1000, fmt::format("await_{}", tid)));
    session.add(for_work(tid + 100, 1000));
  }
  session.record();
  const std::string out = session.report({"--format=folded"});
  EXPECT_THAT(out, HasSubstr("[idle: 5 threads in next_job, as one] 1000000000\n"));
  EXPECT_THAT(out, ContainsRegex(";next_job;[^\n]* 1000000000\n"));
  for (int tid = 101; tid <= 105; ++tid) EXPECT_THAT(out, HasSubstr(fmt::format("await_{};", tid)));
}

TEST(IdleThreads, HelpersThatWaitAloneAreFoldedBesideAThreadThatWorks) {
  std::vector<Stretch> threads = {{100, 0, 1000, {"main"}, "running"}};
  for (int32_t tid = 101; tid <= 105; ++tid) {
    threads.push_back(for_work(tid, 1000, fmt::format("await_{}", tid)));
  }
  EXPECT_TRUE(folds_any(threads));
}

TEST(IdleThreads, OfTheWholeSystemAreAllThatDoNothingButAreNotStuck) {
  ScriptedThreads session;
  int32_t tid = 100;
  for (const char* wait : {"child", "other", "poll", "sleep", "disk"}) {
    session.add({tid++, 0, 1000, calling({wait}, "syscall"), wait});
  }
  session.record("the whole system");
  EXPECT_THAT(session.report({"--format=folded"}),
              testing::MatchesRegex(".idle.;.idle: 4 threads, as one. 1000000000\n"
                                    "server;[^\n]*blocked: disk. 1000000000\n"));
  EXPECT_THAT(session.report({"--format=folded", "server"}), Not(HasSubstr("idle")));
}

TEST(IdleThreads, ThreadsThatWorkFightOrDoNotLastAreNotIdle) {
  const auto pool_of = [](const auto& life) {
    std::vector<Stretch> threads = {{100, 0, 1000, {"main"}, "running"}};
    for (int32_t tid = 101; tid <= 120; ++tid) {
      for (const Stretch& stretch : life(tid)) threads.push_back(stretch);
    }
    return threads;
  };
  EXPECT_TRUE(folds_any(pool_of([](int32_t tid) { return std::vector{for_work(tid, 1000)}; })));
  EXPECT_FALSE(folds_any(pool_of([](int32_t tid) { return std::vector{for_work(tid, 100)}; })));
  EXPECT_FALSE(folds_any(
      pool_of([](int32_t tid) { return std::vector{for_mutex(tid, 0, 1000, "cache_lock")}; })));
  EXPECT_FALSE(folds_any(pool_of([](int32_t tid) {  // their work is to wait for something else
    return std::vector<Stretch>{for_work(tid, 700),
                                {tid, 700, 1000, calling({"ask"}, "recv"), "network"}};
  })));
  const auto working = pool_of([](int32_t tid) {
    return std::vector<Stretch>{for_work(tid, 900), {tid, 900, 1000, {"serve"}, "running"}};
  });
  EXPECT_FALSE(folds_any(working));
  EXPECT_FALSE(folds_any(working, {"state:blocked"}));  // which hides their work
  EXPECT_FALSE(folds_any(pool_of([](int32_t tid) {      // clients of a slow server
    return std::vector<Stretch>{{tid, 0, 995, calling({"ask"}, "recv"), "network"},
                                {tid, 995, 1000, {"ask"}, "running"}};
  })));
}

TEST(IdleThreads, TheLittleWorkOfEachOfManyKeepsItsStack) {
  ScriptedThreads session;
  for (int32_t tid = 101; tid <= 150; ++tid) {
    session.add(for_work(tid, 970));
    session.add({tid, 970, 995, calling({"ask"}, "recv"), "network"});
    session.add({tid, 995, 1000, {"serve"}, "running"});
  }
  session.record();
  EXPECT_THAT(session.report({"-ln"}),
              testing::MatchesRegex("1250.0 [^\n]* ask\n250.0 [^\n]* serve\n"
                                    "970.0 [^\n]*idle: 50 threads in next_job[^\n]*\n"));
  EXPECT_THAT(session.report({}), ContainsRegex("function\n1250.0 +83.3 +network +ask\n"));
  EXPECT_THAT(session.report({"--format=folded", "-e", "ask"}),
              testing::MatchesRegex("server;.idle: [^\n]* 970000000\nserver;serve 250000000\n"));
}

std::string locks_of(const std::vector<Stretch>& stretches, const std::string& option = "-t0") {
  ScriptedThreads session;
  for (const Stretch& stretch : stretches) session.add(stretch);
  session.record();
  return session.report({"--locks", option});
}

TEST(Deadlocks, ACycleIsNamedWithoutTheThreadsThatOnlyQueueBehindIt) {
  const std::string out = locks_of({for_mutex(100, 0, 3000, "a", 101),
                                    for_mutex(101, 0, 3000, "b", 102),
                                    for_mutex(102, 0, 3000, "c", 103),
                                    {103, 0, 2500, {"serve"}, "running"},
                                    for_mutex(103, 2500, 3000, "a", 101)});
  EXPECT_THAT(out,
              HasSubstr("deadlock: 3 threads wait for each other, and did for at least 500.0"));
  EXPECT_THAT(out, HasSubstr("thread 101 (worker-101) waits for b, which thread 102 holds\n"
                             "    in look_up < serve\n"));
  EXPECT_THAT(out, Not(HasSubstr("thread 100 ")));
  EXPECT_THAT(locks_of({for_mutex(100, 0, 1000, "a", 100)}), HasSubstr("waits for itself"));
  EXPECT_THAT(
      locks_of({for_mutex(100, 0, 1000, "a", 101), for_mutex(101, 0, 1000, "b", 100)}, "wait:lock"),
      HasSubstr("deadlock"));
}

TEST(Deadlocks, WaitsAtDifferentTimesOrThatEndedAreNone) {
  const auto running = [](int32_t tid, uint64_t begin_ms, uint64_t end_ms) {
    return Stretch{tid, begin_ms, end_ms, {"serve"}, "running"};
  };
  EXPECT_THAT(locks_of({for_mutex(100, 0, 500, "a", 101), running(100, 500, 1000),
                        running(101, 0, 500), for_mutex(101, 500, 1000, "a", 100)}),
              Not(HasSubstr("deadlock")));
  EXPECT_THAT(locks_of({for_mutex(100, 0, 900, "a", 101), running(100, 900, 1000),
                        for_mutex(101, 0, 900, "b", 100), running(101, 900, 1000)}),
              Not(HasSubstr("deadlock")));
  // The selection hides that they took turns.
  EXPECT_THAT(locks_of({for_mutex(100, 0, 500, "a", 101), running(100, 500, 1000),
                        running(101, 0, 500), for_mutex(101, 500, 1000, "b", 100)},
                       "wait:lock"),
              Not(HasSubstr("deadlock")));
  // Each had half of one wide time bucket, so they may have taken turns.
  std::vector<Stretch> halves = {for_mutex(100, 0, 1000, "a", 101), running(100, 0, 1000),
                                 for_mutex(101, 0, 1000, "a", 100), running(101, 0, 1000)};
  for (Stretch& half : halves) half.weight_millions = 500;
  EXPECT_THAT(locks_of(halves), Not(HasSubstr("deadlock")));
}

}  // namespace
}  // namespace op::test
