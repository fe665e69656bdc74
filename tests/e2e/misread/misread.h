#pragma once

#include <gmock/gmock.h>

#include <string>

#include "tests/support/command.h"
#include "tests/support/paths.h"

namespace op::test {

// For programs that a profiler easily misreads: build one, record it as a user would, and check
// where its samples went. Every command runs in the test's own directory.
class Misread : public testing::Test {
 protected:
  void SetUp() override { SKIP_UNLESS_SAMPLING(); }
  // A program that writes a perf map leaves a link to it, named perf.map, so that it is removed.
  void TearDown() override;

  // The path of tests/workloads/misread/NAME.
  static std::string source(const std::string& name);
  // Builds that source as ./prog with `COMPILER -O1 FLAGS`; gcc or g++ by default.
  void build(const std::string& name, Words flags = {}, const std::string& compiler = {}) const;
  // Give stdout, and fail the test unless the command succeeds.
  std::string run_here(const Words& command, const Words& environment = {}) const;
  std::string shell(const std::string& script) const { return run_here({"sh", "-ec", script}); }

  // `words` are operf's options and the command, which must succeed.
  void record(Words words) const;
  Result report(Words options) const;

  // On a busy machine, the kernel's work for others interrupts the program and takes its samples.
  static constexpr const char* kUserSamples = "lib-image-exclude:*kallsyms,*vmlinux*";

  // At least `percent` of those samples are in a function that matches an ECMAScript `regex`.
  testing::AssertionResult function_matches(const std::string& regex, double percent = 90,
                                            const Words& report_options = {}) const;
  // The same, but of all samples, for the whole of "application;outermost;...;innermost".
  testing::AssertionResult stack_matches(const std::string& regex, double percent = 90,
                                         const Words& report_options = {}) const;

  TempDir dir_;

 private:
  enum class Part { function, stack };
  testing::AssertionResult matches(Part part, const std::string& regex, double percent,
                                   Words report_options) const;
};

}  // namespace op::test
