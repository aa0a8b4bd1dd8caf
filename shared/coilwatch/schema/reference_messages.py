"""References to and from protobuf, as the Predict request carries them."""

import numpy as np

from coilwatch.errors import BadInputError
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.schema.reference_tables import COLUMNS, Reference, Row

_KINDS = {pb.Kind.Value(f"KIND_{kind.name}"): kind for kind in COLUMNS}


def write_reference(reference: Reference) -> pb.Reference:
    message = pb.Reference()
    for kind, table in reference.items():
        message.tables.add(kind=f"KIND_{kind.name}", values=table.astype("<f2").tobytes())
    return message


def read_reference(message: pb.Reference) -> Reference:
    reference = {}
    for table in message.tables:
        kind = _KINDS.get(table.kind)
        if kind is None or len(table.values) != 2 * len(Row) * len(COLUMNS[kind]):
            raise BadInputError("a table of the reference does not have its kind's shape")
        reference[kind] = np.frombuffer(table.values, "<f2").reshape(len(Row), -1)
        if np.isinf(reference[kind]).any():
            raise BadInputError(f"the reference's {kind} table holds an infinite value")
    return reference
