// The symbols here are those that gfortran, GNAT, ocamlopt, GHC, rustc and Go write.
#include <fmt/core.h>

#include "tests/unit/libpp/symbolize/subject.h"

namespace op::test {
namespace {

struct Spelling {
  std::string symbol;
  std::string written;
};
using Spellings = std::vector<Spelling>;

void expect_decoded(Language language, const Spellings& spellings) {
  for (const auto& [symbol, written] : spellings) {
    EXPECT_EQ(demangle(symbol, Demangling::normal, language), written);
    EXPECT_EQ(demangle(symbol, Demangling::smart, language), written);
    EXPECT_EQ(demangle(symbol, Demangling::none, language), symbol);
  }
}

TEST(Decoding, OCaml) {
  expect_decoded(Language::ocaml, {{"camlProg__spin_123", "Prog.spin"},
                                   {"camlStdlib__List__map_236", "Stdlib.List.map"},
                                   {"camlStdlib__list__map_236", "Stdlib.List.map"},
                                   {"camlStdlib__output_string_249", "Stdlib.output_string"},
                                   {"camlDune__exe__Main__run_12", "Dune__exe.Main.run"},
                                   {"camlP__a__b_153", "P.a__b"},
                                   {"camlP___hidden_7", "P._hidden"},
                                   {"camlP__$3e$3e$3d_81", "P.>>="},
                                   {"camlP__go$27_85", "P.go'"},
                                   {"camlP__fun_169", "P.fun_169"},
                                   {"camlP__entry", "P.entry"},
                                   {"camlP__f_1_20@plt", "P.f_1@plt"},
                                   {"camlStdlib__List.map_236", "Stdlib.List.map"},
                                   {"camlP.a__b_153", "P.a__b"},
                                   {"camlP.$2b$2e_9", "P.+."},
                                   {"camlStdlib__List$add_3", "Stdlib.List.add"},
                                   {"camlFib$$$5e$$2a_272", "Fib.^*"},
                                   {"caml_apply2", "caml_apply2"},
                                   {"camlify", "camlify"}});
}

TEST(Decoding, Haskell) {
  expect_decoded(
      Language::haskell,
      {{"Main_zdwspin_info", "Main.$wspin"},
       {"base_GHCziBase_zpzp_info", "GHC.Base.++"},
       {"containerszm0zi6zi4zi1_DataziMapziInternal_foldlzq_info", "Data.Map.Internal.foldl'"},
       {"QuickCheckzm2zi14_TestziQuickCheck_sizzed_info", "Test.QuickCheck.sized"},
       {"ghczmprim_GHCziTuple_Z3T_con_info", "GHC.Tuple.(,,)"},
       {"ghczmprim_GHCziTypes_ZC_con_info", "GHC.Types.:"},
       {"Main_Z2H_entry", "Main.(#,#)"},
       {"Main_z3bbUzuz0e9U_slow", "Main.λ_é"},
       {"Main_sat_s2Xy_info", "Main.sat_s2Xy"},
       {"ZCMain_main_info", ":Main.main"},
       {"stg_ap_pp_info", "stg_ap_pp_info"},
       {"stg_IND_STATIC_info", "stg_IND_STATIC_info"},
       {"Main_zy_info", "Main_zy_info"}});
}

TEST(Decoding, Fortran) {
  expect_decoded(Language::fortran,
                 {{"__solver_MOD_relax", "solver::relax"},
                  {"__solver.impl_MOD_helper", "solver::helper"},
                  {"__solver_MOD___copy_solver_T", "solver::__copy_solver_T"},
                  {"__solver_MOD_relax._omp_fn.0", "solver::relax [clone ._omp_fn.0]"},
                  {"free_one_", "free_one"},
                  {"master.0.free_one_", "free_one"},
                  {"inner.0", "inner"},
                  {"inner.0.isra.0", "inner [clone .isra.0]"},
                  {"MAIN__", "MAIN__"}});
}

TEST(Decoding, Ada) {
  expect_decoded(Language::ada, {{"_ada_main", "main"},
                                 {"pkg__child__run", "pkg.child.run"},
                                 {"a__pk__ov__2.23", "a.pk.ov"},
                                 {"yz__qrs__tuv__2_1", "yz.qrs.tuv"},
                                 {"pkg__step_2", "pkg.step_2"},
                                 {"ada__numerics__Omultiply__3Xnn", "ada.numerics.\"*\""},
                                 {"a__workerTKB.4", "a.worker"},
                                 {"p__taskobjTK__f1", "p.taskobj.f1"},
                                 {"p__lock__getN", "p.lock.get"},
                                 {"a__pr__w_E97b.2", "a.pr.w"},
                                 {"a__B_1__blk.21", "a.blk"},
                                 {"a__cafUe9.24", "a.café"},
                                 {"a__W03a9m.25", "a.Ωm"},
                                 {"ada__directories___elabb", "ada.directories'Elab_Body"},
                                 {"a__pk__tSR.14", "a.pk.t'Read"},
                                 {"a__pk__tIP.12", "a.pk.tIP"},
                                 {"pkg__spin.constprop.0", "pkg.spin [clone .constprop.0]"}});
}

TEST(Decoding, Go) {
  expect_decoded(Language::go,
                 {{"gopkg.in/yaml%2ev3.(*parser).parse", "gopkg.in/yaml.v3.(*parser).parse"},
                  {"example.org/caf%c3%a9.F", "example.org/café.F"},
                  {"runtime.goexit.abi0", "runtime.goexit"},
                  {"main.F%", "main.F%"}});
}

TEST(Decoding, Rust) {
  expect_decoded(
      Language::unknown,
      {{"_ZN1r13gr$uf6$$udf$e17h0558957485514aecE", "r::größe"},
       {"_ZN1r4main17h086b0cfd890a8ea9E.llvm.1234", "r::main"},
       {"_ZN1r4main28_$u7b$$u7b$closure$u7d$$u7d$17h086b0cfd890a8ea9E", "r::main::{{closure}}"},
       {"_ZN42_$LT$$RF$T$u20$as$u20$core..fmt..Debug$GT$3fmt17h086b0cfd890a8ea9E",
        "<&T as core::fmt::Debug>::fmt"},
       {"_RNvCs15kBYyAo9fc_7mycrate7example.llvm.1234", "mycrate::example"},
       {"_RNvCs15kBYyAo9fc_7mycrateu8gdel_5qa", "mycrate::gödel"}});
}

// Programs of objects that claim to come from any compiler.
class Evidence : public testing::Test {
 protected:
  // A name that starts with "static " is local.
  void add_object(const std::string& source, const Words& names, bool has_lines = false) {
    std::string text = fmt::format(".file \"{0}\"\n.file 1 \"{0}\"\n.text\n", source);
    for (const std::string& name : names) {
      const bool is_local = name.starts_with("static ");
      text += fmt::format(
          "{1} \"{0}\"\n.type \"{0}\", %{2}\n\"{0}\":\n{3}\nnop\n.size \"{0}\", 1\n",
          name.substr(is_local ? 7 : 0), is_local ? ".local" : ".globl",
          name.ends_with("_con_info") ? "object" : "function", has_lines ? ".loc 1 1" : "");
    }
    sources_.push_back(dir_ / (source + ".s"));
    write_file(sources_.back(), text);
  }

  void expect_names(const Spellings& spellings) {
    Words command = {"gcc", "-shared", "-Wa,--noexecstack", "-o", dir_ / "library"};
    command.insert(command.end(), sources_.begin(), sources_.end());
    run_ok(command);
    Subject subject(dir_ / "library");
    const std::map<std::string, NmSymbol> symbols = nm(dir_ / "library");
    for (const auto& [symbol, written] : spellings) {
      EXPECT_EQ(subject.symbolizer().name(subject.function(symbols.at(symbol).address)), written);
    }
  }

  void expect_as_they_are(const Words& names) {
    Spellings spellings;
    for (const std::string& name : names) spellings.push_back({name, name});
    expect_names(spellings);
  }

  TempDir dir_;
  Words sources_;
};

TEST_F(Evidence, CNamesThatOnlyLookEncodedStay) {
  const Words names = {"foo__bar", "name_", "camlify", "camlFoo__bar_1", "Get_size_info", "ada__x"};
  add_object("a.c", names);
  expect_as_they_are(names);
}

TEST_F(Evidence, AProgramOfFortranAloneNeedsNoLines) {
  add_object("a.f90", {"relax_", "static inner.0", "main"});
  expect_names({{"relax_", "relax"}, {"inner.0", "inner"}, {"main", "main"}});
}

TEST_F(Evidence, BesideCAFortranFunctionNeedsItsOwn) {
  add_object("a.f90", {"with_lines_"}, true);
  add_object("b.F", {"static local_", "doubtful_", "__m_MOD_f"});
  add_object("c.c", {"helper_", "static other_"}, true);
  expect_names({{"with_lines_", "with_lines"}, {"local_", "local"}, {"__m_MOD_f", "m::f"}});
  expect_as_they_are({"doubtful_", "helper_", "other_"});
}

TEST_F(Evidence, AdaNamesStartWithOneOfItsUnits) {
  add_object("pkg-child.adb", {"pkg__child__run", "static main__inner.0", "_ada_main"});
  add_object("c.c", {"foo__bar", "static pkg__in_c"});
  expect_names({{"pkg__child__run", "pkg.child.run"},
                {"main__inner.0", "main.inner"},
                {"_ada_main", "main"}});
  expect_as_they_are({"foo__bar", "pkg__in_c"});
}

TEST_F(Evidence, ARuntimeVouchesForOCamlAndHaskell) {
  add_object("a", {"camlP__f_1", "caml_program", "camlify", "Main_zdwf_info", "Main_T_con_info",
                   "stg_gc_noregs", "foo__bar", "name_"});
  expect_names(
      {{"camlP__f_1", "P.f"}, {"Main_zdwf_info", "Main.$wf"}, {"Main_T_con_info", "Main.T"}});
  expect_as_they_are({"caml_program", "camlify", "foo__bar", "name_"});
}

}  // namespace
}  // namespace op::test
