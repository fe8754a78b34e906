// The tiling tables of gfx7 and gfx8, which both KFD and DRM return. Only image layouts depend on
// them, so every GPU uses those of Polaris 10, from Linux's gfx_v8_0.c.
#pragma once

#include <array>
#include <cstdint>

namespace kfdsim::sim {

// GB_TILE_MODE0 and up.
inline constexpr auto kTileModes = [] {
  constexpr uint32_t kArrayModes[] = {4, 4, 4, 4, 4, 2,  5, 5, 1, 2, 4,  5, 5, 2, 4, 12,
                                      5, 5, 3, 3, 7, 13, 9, 9, 7, 8, 14, 2, 4, 5, 5};
  constexpr uint32_t kMicroModes[] = {2, 2, 2, 2, 2, 2, 2, 2, 0, 0, 0, 0, 0, 1, 1, 1,
                                      1, 1, 1, 4, 4, 4, 4, 4, 1, 4, 4, 3, 3, 3, 3};
  // TILE_SPLIT for the eight depth modes, and SAMPLE_SPLIT for the others.
  constexpr uint32_t kSplits[] = {0, 1, 2, 3, 5, 5, 5, 5, 0, 1, 1, 3, 3, 1, 1, 1,
                                  3, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 3, 3};
  std::array<uint32_t, 32> modes{};
  for (uint32_t i = 0; i < std::size(kArrayModes); ++i) {
    const bool has_four_pipes = i == 7 || i == 12 || i == 17 || i == 23 || i == 30;
    modes[i] = kArrayModes[i] << 2 | (has_four_pipes ? 5 : 12) << 6 | kMicroModes[i] << 22 |
               kSplits[i] << (i < 8 ? 11 : 25);
  }
  return modes;
}();

// GB_MACROTILE_MODE0 and up.
inline constexpr std::array<uint32_t, 16> kMacroTileModes = {
    0xe8, 0xe8, 0xe8, 0xe8, 0xd4, 0xc0, 0xc0, 0, 0xec, 0xe8, 0xd4, 0xd0, 0x80, 0x40, 0x40, 0};

}  // namespace kfdsim::sim
