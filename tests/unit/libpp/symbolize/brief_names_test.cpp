#include <gtest/gtest.h>

#include "libpp/symbolize/demangle.h"

namespace op::test {
namespace {

TEST(BriefNames, KeepTheClassAndTheMethod) {
  const std::pair<const char*, const char*> names[] = {
      {"_ZNK2ns4TreeIiE4findIlEEvT_", "ns::Tree::find"},
      {"_ZN12_GLOBAL__N_11fEi.isra.0", "f"},
      {"_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED2Ev",
       "std::basic_string::~basic_string"},
      {"_Z4nameB5cxx11v", "name"},
      {"_ZZNK1A1fEiENKUliE_clEi", "A::f::{lambda#1}::operator()"},
      {"_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<"},
      {"_ZltIiEbT_1A", "operator<"},
      {"_ZNK1AIiEptEv", "A::operator->"},
      {"_ZNK1AIiEssERKS0_", "A::operator<=>"},
      {"_ZNK1AIiEcvbEv", "A::operator bool"},
      {"_ZN1AixEi", "A::operator[]"},
      {"_Znam@plt", "operator new[]@plt"},
      {"_ZThn8_NK1AIiE1fEv", "non-virtual thunk to A::f"},
      {"_Z1fIiEPFviET_", "f"},               // returns a pointer to a function
      {"_Z1gIZN1AltERKS0_EUlvE_EvT_", "g"},  // its argument is a lambda in operator<
      {"__insertion_sort<int*, main()::<lambda(int, int)> >", "__insertion_sort"},
      {"operator()<int>", "operator()"},
      {"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place"},
      {"_ZN34_$LT$Vec$LT$T$GT$$u20$as$u20$D$GT$4drop17h0123456789abcdefE", "<Vec as D>::drop"},
      {"_RINvCs15kBYyAo9fc_7mycrate7examplehE", "mycrate::example"},
      {"_D8demangle4testFiZv", "demangle.test"},
      {"<module>", "<module>"},
      {"Hot.<init>", "Hot.<init>"},
      {"unpaired<<a>", "unpaired<<a>"},
      {"(no symbols)", "(no symbols)"}};
  for (const auto& [symbol, brief] : names) EXPECT_EQ(demangle(symbol, Demangling::brief), brief);
  EXPECT_EQ(demangle("main.(*Set[go.shape.[]int]).Add", Demangling::brief, Language::go),
            "main.(*Set[...]).Add");
}

}  // namespace
}  // namespace op::test
