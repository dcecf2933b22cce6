"""Arrays of records as tensors. A batch goes to a device as bytes, in one copy, and is split there."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from miai.jit import Array, view_as_bytes


def to_rows(records: Array) -> Tensor:
    """A [record, byte] view of the same memory."""
    return torch.from_numpy(view_as_bytes(records))


def split_fields(rows: Tensor, dtype: np.dtype[Any]) -> dict[str, Tensor]:
    """A copy of each field as [record, value], with the fields of inner records by their own names."""
    fields: dict[str, Tensor] = {}
    for name, (field_dtype, offset, *_) in (dtype.fields or {}).items():
        part = rows[:, offset : offset + field_dtype.itemsize]
        if field_dtype.names:
            fields |= split_fields(part, field_dtype)
        elif field_dtype.base.kind != "V":  # else it is padding
            fields[name] = part.clone(memory_format=torch.contiguous_format).view(getattr(torch, field_dtype.base.name))
    return fields
