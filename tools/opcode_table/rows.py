"""A row of the opcode table. Its strings are the names of C++ enumerators in sim/isa."""

import re
from dataclasses import dataclass, field


@dataclass
class Row:
    lowering: str = "unimplemented"
    operation: str = "none"
    result: str = "none"
    sources: list[str] = field(default_factory=list)
    traits: set[str] = field(default_factory=set)
    modifiers: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    writes: set[str] = field(default_factory=set)
    wait_counters: set[str] = field(default_factory=set)
    instruction_class: str = "other"
    matrix_shape: tuple[int, ...] = ()


def parse_type(word: str) -> str:
    """Returns the Type that a word of a mnemonic names. Untyped bits count as unsigned."""
    return "none" if word == "-" else re.sub(r"^b(?=\d)", "u", word)


def get_bit_count(type_name: str) -> int:
    match = re.search(r"(\d+)(x2)?$", type_name)
    return int(match[1]) * (2 if match[2] else 1) if match else 0


def is_float(type_name: str) -> bool:
    return re.fullmatch(r"b?f(16|32|64)(x2)?", type_name) is not None
