"""One name for an operation that generations spell differently, or whose forms differ only in where
the operands come from: v_fmac_f32, v_fmaak_f32 and v_dual_fmamk_f32 are all v_fma_f32. Arithmetic
takes gfx9's spelling, and memory instructions take gfx11's."""

import re

# Each list is applied in order: a pattern, its replacement, and the traits that it stands for.
Rewrites = list[tuple[str, str, str]]

MULTIPLY_ADD_FORMS: Rewrites = [
    (r"(fma|mad)ak", r"\1", "literal_source2"),
    (r"(fma|mad)mk", r"\1", "literal_source1"),
    (r"_fmac_", "_fma_", "accumulates"),
    (r"_mac_", "_mad_", "accumulates"),
    (r"_nc_|_num_", "_", ""),
    (r"pk_(rtz|norm)", r"pk\1", ""),
]

SCALAR: Rewrites = [
    *MULTIPLY_ADD_FORMS,
    (r"add_co_ci", "addc", ""),
    (r"sub_co_ci", "subb", ""),
    (r"_co_", "_", ""),
    (r"_not0", "n1", ""),
    (r"_not1", "n2", ""),
    (r"ctz_", "ff1_", ""),
    (r"clz_i32_u", "flbit_i32_b", ""),
    (r"cls_", "flbit_", ""),
    (r"movk_i32", "mov_b32", ""),
    (r"cmov_", "cselect_", "accumulates"),
    (r"cmpk_(.._u32)", r"cmp_\1", "unsigned_immediate"),
    (r"cmpk_", "cmp_", ""),
    (r"(add|mul)k_", r"\1_", "accumulates"),
    (r"setreg_imm32", "setreg", "literal_source0"),
]

VECTOR: Rewrites = [
    *MULTIPLY_ADD_FORMS,
    (r"_u32_gfx8$", "_co_u32", ""),
    (r"v_dual_", "v_", ""),
    (r"dx9_zero", "legacy", ""),
    (r"legacy_(.16)", r"\1", ""),
    (r"(exp|log)_legacy", r"\1", ""),
    (r"rcp_iflag", "rcp", ""),
    (r"add_co_ci", "addc_co", ""),
    (r"sub(rev)?_co_ci", r"subb\1_co", ""),
    (r"mad_co_", "mad_", ""),
    (r"(dot\d)(acc|c)", r"\1", "accumulates"),
    (r"clz_i32_u32", "ffbh_u32", ""),
    (r"ctz_i32_b32", "ffbl_b32", ""),
    (r"cls_i32", "ffbh_i32", ""),
    (r"cvt_floor", "cvt_flr", ""),
    (r"cvt_nearest", "cvt_rpi", ""),
    (r"mul_lo_i32", "mul_lo_u32", ""),
    (r"_tru_", "_t_", ""),
    (r"accvgpr_mov", "mov", "agpr_source agpr_result"),
    (r"accvgpr_read", "mov", "agpr_source"),
    (r"accvgpr_write", "mov", "agpr_result"),
]

MEMORY: Rewrites = [
    *[(f"dwordx{count}$", f"b{32 * count}", "") for count in (2, 3, 4, 8, 16)],
    (r"dword", "b32", ""),
    (r"ubyte", "u8", ""),
    (r"sbyte", "i8", ""),
    (r"byte", "b8", ""),
    (r"ushort", "u16", ""),
    (r"sshort", "i16", ""),
    (r"short", "b16", ""),
    (r"(read|write|xchg)2st64", r"\1_2addr_stride64", ""),
    (r"(read|write|xchg)2", r"\1_2addr", ""),
    (r"ds_read", "ds_load", ""),
    (r"ds_write", "ds_store", ""),
    (r"wrxchg|storexchg", "swap", ""),
    (r"cmpstore", "cmpswap", ""),
    (r"cmpst", "cmpswap", "comparand_first"),
    (r"_num_", "_", ""),
    (r"_s(min|max)", r"_\1_i32", ""),
    (r"_([uf])(min|max|cmpswap)", r"_\2_\g<1>32", ""),
    (r"32_x2", "64", ""),
    (r"_x2", "_u64", ""),
    (r"csub", "sub_clamp", ""),
]


def canonicalize_name(name: str, encodings: set[str]) -> tuple[str, set[str]]:
    """Returns the canonical name of an opcode, and the traits that its own spelling implies."""
    is_scalar = any(encoding.startswith("sop") for encoding in encodings)
    traits = set()
    for pattern, replacement, implied in (
        SCALAR if is_scalar else VECTOR if name.startswith("v_") else MEMORY
    ):
        name, count = re.subn(pattern, replacement, name, count=1)
        if count:
            traits.update(implied.split())
    return name, traits
