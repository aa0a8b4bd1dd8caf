"""References to and from protobuf, as the Predict request carries them."""

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema.protobuf import write_kinds
from coilwatch.schema.reference_tables import COLUMNS, Reference, Row

_NUMBERS = dict(zip(COLUMNS, write_kinds(COLUMNS), strict=True))
_KINDS = {number: kind for kind, number in _NUMBERS.items()}


def fill_reference(message: pb.Reference, reference: Reference) -> pb.Reference:
    for kind, table in reference.items():
        message.tables.add(kind=_NUMBERS[kind], values=table.astype("<f2", copy=False).tobytes())
    return message


def read_reference(message: pb.Reference) -> Reference:
    reference = {}
    for table in message.tables:
        kind, values = _KINDS.get(table.kind), table.values
        if kind is None or len(values) != 2 * len(Row) * len(COLUMNS[kind]):
            raise BadInputError("a table of the reference does not have its kind's shape")
        reference[kind] = np.ndarray((len(Row), len(COLUMNS[kind])), "<f2", values)
        if np.count_nonzero(np.isinf(reference[kind])):
            raise BadInputError(f"the reference's {kind} table holds an infinite value")
    return reference
