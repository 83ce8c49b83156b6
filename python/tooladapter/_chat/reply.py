"""What a whole reply and a streamed one have in common."""

from collections.abc import Iterable
from typing import Any

from .choice import ChoiceReader, Fault


def fault_of(readers: Iterable[ChoiceReader]) -> Fault | None:
    """An error in any choice spoils the reply. A lesser fault does only if every choice has one."""
    faults = [reader.fault for reader in readers]
    for fault in faults:
        if fault and fault.error:
            return fault
    return faults[0] if faults and all(faults) else None


def add_usage(usage: Any, earlier: Any) -> Any:
    """Sums the counts, at every level of detail."""
    if isinstance(usage, dict) and isinstance(earlier, dict):
        return {key: add_usage(usage.get(key), earlier.get(key)) for key in usage | earlier}
    if type(usage) in (int, float) and type(earlier) in (int, float):
        return usage + earlier
    return earlier if usage is None else usage
