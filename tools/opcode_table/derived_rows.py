"""The rows of memory and matrix instructions, whose names are regular enough to parse."""

import re

from rows import Row, get_bit_count, parse_type

TRAITS_BY_WORD = {
    "d16": "d16",
    "2addr": "two_addresses",
    "stride64": "stride64",
    "addtid": "adds_lane_id",
    "rtn": "returns",
    "lds": "loads_to_lds",
}
ATOMICS_WITH_TWO_OPERANDS = {"cmpswap", "mskor", "wrap"}
ATOMICS = r"swap|cmpswap|add|pk_add|r?sub|sub_clamp|cond_sub|min|max|and|x?or|mskor|inc|dec|wrap"


def derive_memory_row(name: str) -> Row | None:
    """A name is an address space, then words for the operation, the data's type and its traits."""
    match = re.fullmatch(r"(s_buffer|s|ds|flat|scratch|global|buffer)_(?:atomic_)?(.*)", name)
    if not match:
        return None
    space, words = match[1], match[2].split("_")
    row = Row(traits={TRAITS_BY_WORD[word] for word in words if word in TRAITS_BY_WORD})
    words = [word for word in words if word not in TRAITS_BY_WORD]
    types = [word for word in words if re.fullmatch(r"(b|u|i|f|bf)\d+", word)]
    verb = "_".join(word for word in words if word not in [*types, "hi"])
    data = parse_type(types[0]) if types else "u32"
    if verb == "pk_add":
        verb, data = "add", f"{data}x2"

    if verb == "load":
        row.operation, row.result = verb, data
    elif verb == "store" and "loads_to_lds" not in row.traits:
        row.operation, row.sources = verb, [data]
    elif re.fullmatch(ATOMICS, verb):
        row.operation, row.result = f"atomic_{verb}", data
        row.sources = [data] * (2 if verb in ATOMICS_WITH_TWO_OPERANDS else 1)
        row.traits.add("atomic")
    else:
        return None
    if "two_addresses" in row.traits:
        row.sources *= 2
    if "hi" in words:
        row.traits.add("high_half_result" if verb == "load" else "high_half_source")

    if space in ("s", "s_buffer"):
        row.lowering = "scalar_memory"
        row.traits |= {"uses_descriptor"} if space == "s_buffer" else set()
        return row
    row.lowering = "vector_memory"
    if space == "ds":
        row.modifiers.add("gds")
        row.reads |= {"m0"} if "adds_lane_id" in row.traits else set()
    elif verb == "load":
        row.modifiers |= {"lds"} if "d16" not in row.traits else set()
        row.modifiers |= {"tfe"} if space == "buffer" else set()
    return row


def derive_formatted_row(name: str) -> Row | None:
    """Parses a name such as tbuffer_load_format_d16_xy. The type has a dword for each component."""
    match = re.fullmatch(r"(t?)buffer_(load|store)_(\w*format\w*)_(xy?z?w?)", name)
    if not match:
        return None
    row = Row("texture", f"formatted_{match[2]}")
    data, words = f"u{32 * len(match[4])}", match[3].split("_")
    if match[2] == "load":
        row.result, row.modifiers = data, {"tfe", "lds"}
    else:
        row.sources = [data]
    half = "high_half_result" if match[2] == "load" else "high_half_source"
    conditions = {"typed_buffer": bool(match[1]), "d16": "d16" in words, half: "hi" in words}
    row.traits = {trait for trait, applies in conditions.items() if applies}
    return row


def derive_matrix_row(name: str) -> Row | None:
    """Parses a name such as v_mfma_f32_32x32x4bf16_1k or v_wmma_f32_16x16x16_fp8_bf8."""
    element = r"(x?f32|f64|b?f16|fp8|bf8|iu?8|iu4)"
    pattern = rf"v_(mfma|wmma)_(\w+?)_(\d+)x\d+x(\d+)(_\d+b)?_?{element}(?:_{element})?(_1k)?"
    match = re.fullmatch(pattern, name)
    if not match:
        return None
    is_wmma, result, size, depth = match[1] == "wmma", match[2], int(match[3]), int(match[4])
    a, b = match[6], match[7] or match[6]
    row = Row("matrix", f"matrix_multiply_{size}", result)
    row.sources = [a.replace("iu", "i"), b.replace("iu", "i"), result]
    negations = {"neg0", "neg1", "neg2"}
    if not is_wmma:
        # An MFMA computes as many blocks as its lanes hold with this many elements each.
        is_first_bf16 = re.search(r"\dbf16$", name) is not None
        elements = 1 if a in ("f32", "f64") else 2 if is_first_bf16 or a == "xf32" else 4
        row.matrix_shape = (size, depth, max(1, 64 * elements // (size * depth)), 0)
        if a != "f64":
            row.modifiers = {"cbsz", "abid", "blgp"}
        elif name.endswith("_f64"):  # CDNA3's spelling
            row.modifiers = negations
        return row

    row.matrix_shape = (size, depth, 1, 1)
    if result == "i32":
        # The guide requires neg2 to be 0, but rocBLAS sets it, and the hardware ignores it.
        row.modifiers = negations | {"clamp"}
        row.traits.add("signedness_in_neg")
    elif get_bit_count(a) == 16:
        row.modifiers = negations | {"neg_hi0", "neg_hi1", "neg_hi2"}
    else:
        row.modifiers = {"neg2", "neg_hi2"}
    if get_bit_count(result) == 16:
        row.modifiers.add("op_sel2")
    return row
