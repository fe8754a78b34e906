// A PCI function's address.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kfdsim {

struct PciAddress {
  uint32_t domain = 0;
  uint32_t location_id = 0;  // bus << 8 | device << 3 | function

  // "0000:c5:00.0", or "c5:00.0" as lspci prints it.
  static std::optional<PciAddress> parse_text(std::string_view text);
  static PciAddress from_packed(uint64_t packed) {
    return {static_cast<uint32_t>(packed >> 16), static_cast<uint32_t>(packed & 0xffff)};
  }

  std::string to_string() const;
  uint32_t get_bus() const { return location_id >> 8; }
  uint32_t get_devfn() const { return location_id & 0xff; }
  uint64_t to_packed() const { return uint64_t{domain} << 16 | location_id; }
  // Orders buses across domains.
  uint64_t get_bus_key() const { return to_packed() >> 8; }

  auto operator<=>(const PciAddress&) const = default;
};

}  // namespace kfdsim
