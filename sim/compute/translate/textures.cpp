// Lowers image instructions and formatted buffer accesses.
#include "sim/compute/ir/texture_access.h"
#include "sim/compute/translate/lowerings.h"

namespace kfdsim::sim {
namespace {

static_assert(sizeof(TextureAccess) <= kVgprBytes, "the operands are stored as one constant");

TextureAccess::Packing get_packing(const Emitter& e, const Instruction& in) {
  using enum TextureAccess::Packing;
  const isa::OpcodeInfo& info = in.get_info();
  if (!in.texture.d16) return dwords;
  if (info.has_trait(Trait::high_half_source) || info.has_trait(Trait::high_half_result))
    return high_halves;
  return e.has_feature(Feature::unpacked_d16) ? low_halves : both_halves;
}

}  // namespace

void lower_texture_access(Emitter& e, const Instruction& in) {
  const isa::OpcodeInfo& info = in.get_info();
  const isa::TextureOperands& texture = in.texture;
  if (in.memory.tfe) throw UnsupportedFeature{"modifier tfe or lwe"};
  if (in.memory.to_lds) throw UnsupportedFeature{"modifier lds on a formatted load"};
  if (texture.a16) throw UnsupportedFeature{"modifier a16"};
  if (texture.r128) throw UnsupportedFeature{"modifier r128"};
  if (texture.dimension == isa::ImageDimension::cube ||
      texture.dimension > isa::ImageDimension::array_2d)
    throw UnsupportedFeature{"a cube map or multisampled image"};
  TextureAccess access{
      .data = get_vgpr_offset(info.has_result() ? in.destination : in.sources[0]),
      .resource = get_sgpr_offset(in.memory.base),
      .sampler =
          texture.sampler == isa::kNoOperand ? kNoRegister : get_sgpr_offset(texture.sampler),
      .component_mask = texture.component_mask,
      .packing = get_packing(e, in),
      .preserves_other_half = !e.config.sram_ecc && !e.has_feature(Feature::unpacked_d16),
      .dimension = texture.dimension,
      .has_bias = info.has_trait(Trait::has_bias),
      .has_derivatives = info.has_trait(Trait::has_derivatives),
      .has_lod = info.has_trait(Trait::has_lod),
      .is_unnormalized = texture.is_unnormalized,
      .index = e.get_vector_source(in, in.memory.index).low,
      .offset = e.get_vector_source(in, in.memory.address).low,
      .scalar_offset = e.get_scalar_source(in, in.memory.scalar_offset),
      .instruction_offset = static_cast<uint32_t>(in.memory.offset),
      .has_index = in.memory.index != isa::kNoOperand,
      .format = texture.format};
  for (size_t i = 0; in.encoding >= isa::Encoding::image && i < access.addresses.size(); ++i)
    access.addresses[i] = get_vgpr_offset(texture.addresses[i]);
  e.emit_op(info.operation, {.texture = {e.add_constant_bytes(&access, sizeof access)}});
}

}  // namespace kfdsim::sim
