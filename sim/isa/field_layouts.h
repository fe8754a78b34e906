// The bit positions of the memory instructions' fields, which move between generations.
#pragma once

#include <cstdint>

#include "sim/isa/target.h"

namespace kfdsim::isa {

// A field that a generation lacks has no bits, and reads as 0.
struct BitField {
  uint8_t lowest = 0, count = 0;
  bool is_signed = false;
};

struct FieldLayout {
  struct ScalarMemory {
    BitField offset, coherence;
    // Without the first flag, the offset field names an SGPR. The second adds the SOFFSET field.
    BitField immediate_enable, soffset_enable;
  };
  struct CachePolicy {
    BitField returns, scope_low, scope_high;
  };
  struct Flat {
    BitField flat_offset, segment_offset;  // the second is for global and scratch
    BitField destination, address, data, base;
    CachePolicy policy;
    BitField scratch_address_enable;  // with architected scratch
    BitField to_lds;                  // without
    uint8_t scratch_address_base;     // without: the base code with which there is an address VGPR
  };
  struct Buffer {
    BitField offset, data, address, index_enable, offset_enable, descriptor, scalar_offset;
    uint8_t descriptor_scale;
    CachePolicy policy;
    BitField to_lds, tfe;
    BitField format, typed_d16;  // of a typed access
  };
  struct Image {
    BitField component_mask, dimension, data, address, resource, sampler;
    uint8_t descriptor_scale;
    BitField unnormalized, d16, a16, r128, tfe, lwe;
    // The dwords from the third on that name further address registers, a byte for each.
    BitField extra_dwords;
    uint8_t address_field_count;  // without them
  };

  ScalarMemory scalar;
  BitField gds;
  Flat flat;
  Buffer buffer;
  Image image, sample;  // the second is for the encoding of that name
};

// clang-format off
inline constexpr FieldLayout kFieldLayouts[] = {
    // gfx8
    {.scalar = {.offset = {32, 20}, .coherence = {16, 1}, .immediate_enable = {17, 1}},
     .gds = {16, 1},
     .flat = {.destination = {56, 8}, .address = {32, 8}, .data = {40, 8},
              .policy = {{16, 1}, {16, 1}}},
     .buffer = {.offset = {0, 12}, .data = {40, 8}, .address = {32, 8}, .index_enable = {13, 1},
                .offset_enable = {12, 1}, .descriptor = {48, 5}, .scalar_offset = {56, 8},
                .descriptor_scale = 4, .policy = {{14, 1}, {14, 1}}, .to_lds = {16, 1},
                .tfe = {55, 1}, .format = {19, 7}},
     .image = {.component_mask = {8, 4}, .data = {40, 8}, .address = {32, 8}, .resource = {48, 5},
               .sampler = {53, 5}, .descriptor_scale = 4, .unnormalized = {12, 1}, .d16 = {63, 1},
               .r128 = {15, 1}, .tfe = {16, 1}, .lwe = {17, 1}, .address_field_count = 1}},
    // gfx9
    {.scalar = {.offset = {32, 21, true}, .coherence = {16, 1}, .immediate_enable = {17, 1},
                .soffset_enable = {14, 1}},
     .gds = {16, 1},
     .flat = {.flat_offset = {0, 12}, .segment_offset = {0, 13, true}, .destination = {56, 8},
              .address = {32, 8}, .data = {40, 8}, .base = {48, 7},
              .policy = {{16, 1}, {16, 1}, {25, 1}}, .scratch_address_enable = {13, 1},
              .to_lds = {13, 1}, .scratch_address_base = 0x7f},
     .buffer = {.offset = {0, 12}, .data = {40, 8}, .address = {32, 8}, .index_enable = {13, 1},
                .offset_enable = {12, 1}, .descriptor = {48, 5}, .scalar_offset = {56, 8},
                .descriptor_scale = 4, .policy = {{14, 1}, {14, 1}, {15, 1}}, .to_lds = {16, 1},
                .tfe = {55, 1}, .format = {19, 7}},
     .image = {.component_mask = {8, 4}, .data = {40, 8}, .address = {32, 8}, .resource = {48, 5},
               .sampler = {53, 5}, .descriptor_scale = 4, .unnormalized = {12, 1}, .d16 = {63, 1},
               .a16 = {15, 1}, .tfe = {16, 1}, .lwe = {17, 1}, .address_field_count = 1}},
    // gfx10
    {.scalar = {.offset = {32, 21, true}, .coherence = {16, 1}},
     .gds = {17, 1},
     .flat = {.flat_offset = {0, 11}, .segment_offset = {0, 12, true}, .destination = {56, 8},
              .address = {32, 8}, .data = {40, 8}, .base = {48, 7}, .policy = {{16, 1}, {16, 1}},
              .to_lds = {13, 1}, .scratch_address_base = 0x7d},
     .buffer = {.offset = {0, 12}, .data = {40, 8}, .address = {32, 8}, .index_enable = {13, 1},
                .offset_enable = {12, 1}, .descriptor = {48, 5}, .scalar_offset = {56, 8},
                .descriptor_scale = 4, .policy = {{14, 1}, {14, 1}}, .to_lds = {16, 1},
                .tfe = {55, 1}, .format = {19, 7}, .typed_d16 = {53, 1}},
     .image = {.component_mask = {8, 4}, .dimension = {3, 3}, .data = {40, 8}, .address = {32, 8},
               .resource = {48, 5}, .sampler = {53, 5}, .descriptor_scale = 4,
               .unnormalized = {12, 1}, .d16 = {63, 1}, .a16 = {62, 1}, .r128 = {15, 1},
               .tfe = {16, 1}, .lwe = {17, 1}, .extra_dwords = {1, 2}, .address_field_count = 1}},
    // gfx11
    {.scalar = {.offset = {32, 21, true}, .coherence = {14, 1}},
     .gds = {17, 1},
     .flat = {.flat_offset = {0, 12}, .segment_offset = {0, 13, true}, .destination = {56, 8},
              .address = {32, 8}, .data = {40, 8}, .base = {48, 7}, .policy = {{14, 1}, {14, 1}},
              .scratch_address_enable = {55, 1}},
     .buffer = {.offset = {0, 12}, .data = {40, 8}, .address = {32, 8}, .index_enable = {55, 1},
                .offset_enable = {54, 1}, .descriptor = {48, 5}, .scalar_offset = {56, 8},
                .descriptor_scale = 4, .policy = {{14, 1}, {14, 1}}, .tfe = {53, 1},
                .format = {19, 7}},
     .image = {.component_mask = {8, 4}, .dimension = {2, 3}, .data = {40, 8}, .address = {32, 8},
               .resource = {48, 5}, .sampler = {58, 5}, .descriptor_scale = 4,
               .unnormalized = {7, 1}, .d16 = {17, 1}, .a16 = {16, 1}, .r128 = {15, 1},
               .tfe = {53, 1}, .lwe = {54, 1}, .extra_dwords = {0, 1}, .address_field_count = 1}},
    // gfx12
    {.scalar = {.offset = {32, 24, true}, .coherence = {21, 2}},
     .flat = {.flat_offset = {72, 24, true}, .segment_offset = {72, 24, true},
              .destination = {32, 8}, .address = {64, 8}, .data = {55, 8}, .base = {0, 7},
              .policy = {{52, 1}, {50, 1}, {51, 1}}, .scratch_address_enable = {49, 1}},
     .buffer = {.offset = {72, 24}, .data = {32, 8}, .address = {64, 8}, .index_enable = {63, 1},
                .offset_enable = {62, 1}, .descriptor = {41, 7}, .scalar_offset = {0, 7},
                .descriptor_scale = 1, .policy = {{52, 1}, {50, 1}, {51, 1}}, .tfe = {22, 1},
                .format = {55, 7}},
     .image = {.component_mask = {22, 4}, .dimension = {0, 3}, .data = {32, 8}, .address = {64, 8},
               .resource = {41, 7}, .descriptor_scale = 1, .d16 = {5, 1}, .a16 = {6, 1},
               .r128 = {4, 1}, .tfe = {55, 1}, .address_field_count = 4},
     .sample = {.component_mask = {22, 4}, .dimension = {0, 3}, .data = {32, 8}, .address = {64, 8},
                .resource = {41, 7}, .sampler = {55, 7}, .descriptor_scale = 1,
                .unnormalized = {13, 1}, .d16 = {5, 1}, .a16 = {6, 1}, .r128 = {4, 1},
                .tfe = {3, 1}, .lwe = {40, 1}, .address_field_count = 4}},
};
// clang-format on

constexpr const FieldLayout& get_field_layout(const Target& target) {
  return kFieldLayouts[target.generation - kTargets[0].generation];
}

}  // namespace kfdsim::isa
