"""What `--decode` and `--no-decode` do, and the notes on what is not applied."""

from ndfold._readers import FormatError, StoredTensor
from ndfold._readers.errors import note, within
from ndfold._readers.packing import APPLIED, VALID_RANGE, effective, unpacked


def decoded(
    tensors: list[StoredTensor], wanted: bool | None, causes: list[str]
) -> list[StoredTensor]:
    """The tensors as the user or else their format has it. Faults are added to `causes`."""
    if wanted is False:
        return tensors
    results, with_range = [], []
    for tensor in tensors:
        if not (wanted or tensor.packing.is_default):
            _note_stored(tensor)
            results.append(tensor)
            continue
        if effective(tensor.packing, VALID_RANGE):
            with_range.append(tensor.name)
        try:
            with within("tensor", tensor.name):
                results.append(unpacked(tensor))
        except FormatError as error:
            causes.append(f"{error}; --no-decode gives the stored values")
            results.append(tensor.damaged())
    if with_range:
        note(f"as in xarray, values outside the valid range count, in {', '.join(with_range):.200}")
    return results


def _note_stored(tensor: StoredTensor) -> None:
    if keys := effective(tensor.packing, (*APPLIED, *VALID_RANGE)):
        applied = " and ".join(key for key in keys if key in APPLIED)
        hint = f"; --decode applies {applied}" if applied else ""
        note(f"{tensor.name!r:.200} is read as stored, without its {' and '.join(keys)}{hint}")
