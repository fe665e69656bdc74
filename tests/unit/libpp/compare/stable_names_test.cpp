#include "libpp/compare/stable_names.h"

#include <gtest/gtest.h>

namespace op {
namespace {

TEST(StableNames, CloneSuffixesGo) {
  for (const char* name :
       {"f", "f.isra.0", "f.constprop.12", "f.part.0", "f.cold", "f.cold.3", "f.lto_priv.0",
        "f.llvm.14230996183741236453", "f.constprop.0.isra.0.cold", "f.__uniq.123.llvm.4"}) {
    EXPECT_EQ(without_clone_suffixes(name), "f") << name;
  }
  for (const char* name : {"", "7", ".cold", "f.part", "f.isra.", "f.colder", "f.cold2", "sha256",
                           "f._omp_fn.1", "f.isra.0x"}) {
    EXPECT_EQ(without_clone_suffixes(name), name);
  }
}

TEST(StableNames, SerialNumbersGo) {
  const std::pair<const char*, const char*> names[] = {
      {"run<main::{lambda(int)#12}>(main::{lambda(int)#12})",
       "run<main::{lambda(int)#*}>(main::{lambda(int)#*})"},
      {"main::$_3::operator()() const", "main::$_*::operator()() const"},
      {"app::main::{closure#0}", "app::main::{closure#*}"},
      {"main.serve.func2", "main.serve.func*"},
      {"solve._omp_fn.1", "solve._omp_fn.*"},
      {"void Hot.lambda$main$0(int)", "void Hot.lambda$main$*(int)"},
      {"Hot$$Lambda$14/0x0000000800c03000.run()", "Hot$$Lambda$*/0x*.run()"},
      {"fn_0xa2b0", "fn_0x*"}};
  for (const auto& [name, plain] : names) EXPECT_EQ(without_serial_numbers(name), plain);
  for (const char* name : {"", "sha256", "std::array<int, 3ul>::fill", "Outer$1.run", "f#",
                           "idct_10x10", "sad_160x4"}) {
    EXPECT_EQ(without_serial_numbers(name), name);
  }
}

}  // namespace
}  // namespace op
