"""`--rename`, which gives the tensors of two files the same names."""

import argparse
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ndfold._readers import FormatError, StoredTensor
from ndfold._readers.listing import Listing


@dataclass
class Rule:
    """One `REGEX=REPLACEMENT`."""

    text: str
    pattern: re.Pattern[str]
    replacement: str
    has_matched: bool = False


def parse_rule(text: str) -> Rule:
    """Split at the first `=` that follows a whole regex, and so not within `(?=` or `[=]`."""
    cause = "it needs the form REGEX=REPLACEMENT"
    for place in (number for number, character in enumerate(text) if character == "="):
        try:
            with warnings.catch_warnings(action="ignore"):
                pattern = re.compile(text[:place])
        except (re.error, OverflowError, RecursionError) as error:
            cause = f"invalid regex: {error}"
            continue
        try:
            pattern.sub(text[place + 1 :], "")
        except (re.error, IndexError) as error:
            cause = f"invalid replacement: {error}"
            break
        return Rule(text, pattern, text[place + 1 :])
    raise argparse.ArgumentTypeError(f"{text!r}: {cause}")


def renamed(listing: Listing, rules: Sequence[Rule]) -> Listing:
    """Each rule applies to what the one before it gave. Two tensors may end with one name."""

    def new_name(name: str) -> str:
        for rule in rules:
            name, count = rule.pattern.subn(rule.replacement, name)
            rule.has_matched |= count > 0
        return name

    tensors = [replace(x, name=new_name(x.name), renamed_from=x.name) for x in listing.tensors]
    faults = [
        x if x.tensor is None else x._replace(tensor=new_name(x.tensor)) for x in listing.faults
    ]
    return Listing(tensors, faults)


def require_distinct(tensors: Sequence[StoredTensor]) -> None:
    """One of two tensors with the same name would never be compared."""
    by_name: dict[str, StoredTensor] = {}
    for tensor in tensors:
        if (first := by_name.setdefault(tensor.name, tensor)) is not tensor:
            both = f"{first.renamed_from!r:.200} and {tensor.renamed_from!r:.200}"
            raise FormatError(f"--rename gives {both} the same name, {tensor.name!r:.200}")
