#include "generator/machine/pci_address.h"

#include <format>

#include "common/text.h"

namespace kfdsim {

std::optional<PciAddress> PciAddress::parse_text(std::string_view text) {
  auto parts = split_string(trim_whitespace(text), ':');
  if (parts.size() == 2) parts.insert(parts.begin(), "0");
  const auto slot = split_string(parts.back(), '.');
  if (parts.size() != 3 || slot.size() != 2) return std::nullopt;
  const auto field = [](std::string_view digits) {
    return parse_number(digits, 16).value_or(~0ULL);
  };
  const uint64_t domain = field(parts[0]);
  const uint64_t bus = field(parts[1]);
  const uint64_t device = field(slot[0]);
  const uint64_t function = field(slot[1]);
  if (domain > 0xfffff || bus > 0xff || device > 0x1f || function > 7) return std::nullopt;
  return from_packed(domain << 16 | bus << 8 | device << 3 | function);
}

std::string PciAddress::to_string() const {
  return std::format("{:04x}:{:02x}:{:02x}.{}", domain, get_bus(), get_devfn() >> 3,
                     get_devfn() & 7);
}

}  // namespace kfdsim
