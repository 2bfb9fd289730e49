"""Dumps saved in the formats of a tool chain: Intel HEX, Motorola S-records and C arrays."""

from micro_rt.errors import InputError
from micro_rt.files.c_source import CArray, find_arrays
from micro_rt.files.hex_files import hex_segments
from micro_rt.files.numbers import number_value
from micro_rt.readers.dumps.records import Reading, Record, Request, number_readings


def hex_file_records(lines: list[str]) -> list[Record]:
    """One record for each stretch of contiguous addresses."""
    return [
        Record(each.form, 0, [Reading("bytes", each.data)], label=f"address {each.address:#x}")
        for each in hex_segments(lines)
    ]


def c_array_records(lines: list[str], request: Request) -> list[Record]:
    """One record for each array of a known element type."""
    records = []
    for array in find_arrays("\n".join(lines)):
        if array.dtype is None:
            continue
        try:
            records.append(Record("C array", array.line, _array_readings(array, request), array.name))
        except InputError as error:
            records.append(Record("C array", array.line, [], array.name, damage=str(error)))
    return records


def _array_readings(array: CArray, request: Request) -> list[Reading]:
    """An array of bytes is memory. Any other holds one element each, or words if they are hexadecimal."""
    assert array.dtype is not None
    literals = array.literals()
    in_hex = [literal for literal in literals if "x" in literal and "p" not in literal]
    if array.dtype.kind != "f" and (array.dtype.itemsize == 1 or in_hex):
        values = array.values()
        memory = Reading("bytes" if array.dtype.itemsize == 1 else "words", array.memory_of(values))
        if array.dtype.itemsize == request.dtype.itemsize:
            return [memory]
        return [memory, Reading("hex", [hex(value) for value in values.tolist()], likely=array.dtype.itemsize > 1)]
    return number_readings([str(number_value(literal)) for literal in literals] if in_hex else literals)
