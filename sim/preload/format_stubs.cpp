// std::format refers to std::locale for its 'L' option, which this library never uses. Resolving
// those references from libstdc++.a would link every locale facet: more relocations and four
// constructors in each process, and imports that musl lacks. These definitions resolve them first.
// They are weak, so the real ones take precedence if other code links them.
#include <cstdlib>

#define KFDSIM_STUB(name, symbol)                                 \
  extern "C" [[gnu::weak, noreturn]] void name() __asm__(symbol); \
  void name() { std::abort(); }

KFDSIM_STUB(construct_locale, "_ZNSt6localeC1Ev")
KFDSIM_STUB(copy_locale, "_ZNSt6localeC1ERKS_")
KFDSIM_STUB(destroy_locale, "_ZNSt6localeD1Ev")
KFDSIM_STUB(compare_locales, "_ZNKSt6localeeqERKS_")
KFDSIM_STUB(get_classic_locale, "_ZNSt6locale7classicEv")
KFDSIM_STUB(get_locale_name, "_ZNKSt6locale4nameB5cxx11Ev")
KFDSIM_STUB(get_facet_index, "_ZNKSt6locale2id5_M_idEv")

// std::numpunct<char>::id and std::numpunct<wchar_t>::id.
[[gnu::weak]] size_t narrow_facet_id __asm__("_ZNSt7__cxx118numpunctIcE2idE");
[[gnu::weak]] size_t wide_facet_id __asm__("_ZNSt7__cxx118numpunctIwE2idE");

// Only the formatting of long double calls these, and they would add a dependency on libm.
KFDSIM_STUB(get_rounding_mode, "fegetround")
KFDSIM_STUB(set_rounding_mode, "fesetround")
