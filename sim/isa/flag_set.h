// A set of the enumerators of one enum, as a bit mask.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>

namespace kfdsim::isa {

template <typename Enum, typename Mask = uint64_t>
class FlagSet {
 public:
  constexpr FlagSet() = default;
  constexpr FlagSet(std::initializer_list<Enum> flags) {
    for (const Enum flag : flags) mask_ |= Mask{1} << std::to_underlying(flag);
  }

  constexpr bool has_flag(Enum flag) const { return (mask_ >> std::to_underlying(flag) & 1) != 0; }
  constexpr FlagSet operator|(FlagSet other) const {
    other.mask_ |= mask_;
    return other;
  }
  constexpr bool operator==(const FlagSet&) const = default;

 private:
  Mask mask_ = 0;
};

}  // namespace kfdsim::isa
