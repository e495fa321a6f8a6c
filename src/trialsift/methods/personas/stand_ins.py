"""Other variables that pick out nearly the same patients as those in a rule."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialsift.evidence.axes import Axis
from trialsift.trial.rules import Joined, Lookup, Missing, Rule, conditions, variables

_CLOSE = 0.6
_MOST = 3


@dataclass(frozen=True)
class StandIn:
    replaces: str
    variable: str
    rule: Rule
    #: Between the two conditions' memberships.
    correlation: float


def stand_ins(rule: Rule, lookup: Lookup, axes: Sequence[Axis]) -> list[StandIn]:
    """For each variable of the rule, the conditions on others that best mimic its own."""
    used, found = variables(rule), []
    for name in used:
        parts = [part for part in conditions(rule) if part.variable == name]
        parts = [part for part in parts if not isinstance(part, Missing)] or parts
        members = Joined("and", tuple(parts)).select(lookup)
        if not members.any():  # the two tails of an interval's complement
            members = Joined("or", tuple(parts)).select(lookup)
        if members.all() or not members.any():
            continue
        standard = (members - members.mean()) / members.std()
        close = []
        for axis in axes:
            share = axis.masks @ np.bincount(axis.bins) / len(members)
            spread = np.sqrt(np.maximum(share * (1 - share), 1e-12))
            correlation = axis.masks @ np.bincount(axis.bins, standard) / len(members) / spread
            best = int(correlation.argmax())
            if axis.variable not in used and correlation[best] >= _CLOSE:
                close.append(StandIn(name, axis.variable, axis.rules[best], correlation[best]))
        found += sorted(close, key=lambda stand_in: -stand_in.correlation)[:_MOST]
    return found
