"""The modifiers that a vector ALU instruction permits, from its operand types and encodings."""

from rows import Row, get_bit_count, is_float

ALU_LOWERINGS = {"vector", "packed", "mixed_precision", "scalar_float", "swap"}


def derive_source_modifiers(row: Row, is_vop3p: bool) -> set[str]:
    modifiers = set()
    for index, source in enumerate(row.sources):
        if is_float(source) or ("signs" in row.modifiers and source != "mask"):
            modifiers |= {f"neg{index}", f"neg_hi{index}" if is_vop3p else f"abs{index}"}
        if get_bit_count(source) == 16 or source.endswith("x2") or row.lowering != "vector":
            modifiers.add(f"op_sel{index}")
        if get_bit_count(source) == 8:  # two bits select the byte
            modifiers |= {"op_sel0", "op_sel1"}
    if "signedness_in_neg" in row.traits:
        modifiers |= {"neg0", "neg1", "neg2"}
    return modifiers


def derive_result_modifiers(row: Row) -> set[str]:
    modifiers = set()
    if 0 < get_bit_count(row.result) <= 16:
        # Assemblers copy a two-source instruction's result bit to op_sel2, and a byte needs both.
        modifiers |= {"op_sel_result", "clamp"} | ({"op_sel2"} if len(row.sources) < 3 else set())
    # The hardware ignores these two where a float instruction has an integer result.
    if any(is_float(type_name) for type_name in [row.result, *row.sources]):
        modifiers |= {"omod", "clamp"}
    return modifiers


def derive_modifiers(row: Row, encodings: set[str]) -> set[str]:
    modifiers = row.modifiers - {"signs"}
    if row.lowering not in ALU_LOWERINGS or not any(name.startswith("vop") for name in encodings):
        return modifiers
    modifiers |= derive_source_modifiers(row, "vop3p" in encodings) | derive_result_modifiers(row)
    has_literal = any(trait.startswith("literal_") for trait in row.traits)
    if not has_literal and row.lowering not in ("scalar_float", "swap"):
        if row.lowering != "packed" or "vop2" in encodings:
            modifiers.add("dpp")
        if row.lowering == "vector" and all(get_bit_count(source) <= 32 for source in row.sources):
            modifiers.add("sdwa")
    return modifiers
