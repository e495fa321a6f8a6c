"""The compiled scans. No rule's membership is ever built for an exhaustive search.

For each set of variables, scores and their squares are summed into a small histogram, and running
sums along each axis turn its cells into rules. Sixteen resamples travel together as one value.
A "pair" below is two such values side by side: the sums, then the sums of squares.
"""

from typing import Any

import numpy as np
from numba import njit

from trialsift.core.arrays import Floats, Ints
from trialsift.evidence.axes import PackedAxes
from trialsift.evidence.lanes import LANES, exp, if_greater, larger, load, spread, store

_compiled = njit(cache=True, nogil=True, error_model="numpy")
_inlined = njit(inline="always", error_model="numpy")

# Scores have unit mean square, so a smaller variance than this is rounding error.
_LEAST_VARIANCE = 1e-2
_NOTHING = -1e30


@_inlined
def _z_squared(
    inside: Any, squares: Any, share: Any, total: Any, all_squares: Any, one_sided: bool
) -> Any:
    """A rule's squared, studentized contrast. Works on numbers and on lanes."""
    if one_sided:
        gain, other = larger(inside, 0.0), larger(total - inside, 0.0)
        return larger(
            gain * gain / larger(squares, _LEAST_VARIANCE),
            other * other / larger(all_squares - squares, _LEAST_VARIANCE),
        )
    variance = (1 - share - share) * squares + share * share * all_squares
    return inside * inside / larger(variance, _LEAST_VARIANCE)


@_inlined
def _admitted(sums: Floats, start: int, limits: Floats) -> bool:
    """Whether a rule, and its complement too, holds enough of every measure."""
    enough = True
    for measure in range(limits.shape[1]):
        held = sums[start + measure]
        enough &= min(held, limits[1, measure] - held) >= limits[0, measure]
    return enough


@_inlined
def _aligned(groups: int) -> Floats:
    """Room for `groups` values, none of which straddles a cache line."""
    raw = np.empty((groups + 1) * LANES, np.float32)
    skip = np.int64(-np.int64(raw.ctypes.data) % 64) // 4
    return raw[skip : skip + groups * LANES]


@_compiled
def _rule_sums(
    axes: PackedAxes, chosen: Ints, cells: Ints, values: Floats, first: Floats, second: Floats
) -> Floats:
    """One pair for each rule on the `chosen` variables, left in one of the two work arrays."""
    size = 1
    for variable in chosen:
        size *= axes.n_bins[variable]
    for i in range(2 * size):
        store(first, i, 0.0)
    for patient in range(len(cells)):
        value, at = load(values, patient), cells[patient]
        store(first, at, load(first, at) + value)
        store(first, at + 1, load(first, at + 1) + value * value)

    # Each pass turns the leading axis from bins into conditions and moves it to the end.
    for variable in chosen:
        width = axes.n_conditions[variable]
        rest = size // axes.n_bins[variable]
        for step in range(axes.n_steps[variable]):
            condition = axes.steps[variable, step, 0]
            earlier = axes.steps[variable, step, 1]
            start = axes.steps[variable, step, 2] * rest
            for i in range(rest):
                total, squares = load(first, 2 * (start + i)), load(first, 2 * (start + i) + 1)
                if earlier >= 0:
                    total = total + load(second, 2 * (i * width + earlier))
                    squares = squares + load(second, 2 * (i * width + earlier) + 1)
                store(second, 2 * (i * width + condition), total)
                store(second, 2 * (i * width + condition) + 1, squares)
        first, second, size = second, first, rest * width
    return first


@_compiled
def _admit(
    axes: PackedAxes,
    chosen: Ints,
    sums: Floats,
    limits: Floats,
    rules: Ints,
    shares: Floats,
    log_prior: Floats,
) -> int:
    """List the rules that are neither too small nor too large, with priors that sum to one."""
    log_prior[0], size = 0.0, 1
    for variable in chosen:
        width = axes.n_conditions[variable]
        for i in range(size - 1, -1, -1):
            for condition in range(width - 1, -1, -1):
                log_prior[i * width + condition] = (
                    log_prior[i] + axes.log_prior[variable, condition]
                )
        size *= width
    count, mass = 0, 0.0
    for rule in range(size):
        if _admitted(sums, 2 * LANES * rule, limits):
            rules[count], log_prior[count] = rule, log_prior[rule]
            shares[count] = sums[2 * LANES * rule] / limits[1, 0]
            mass += np.exp(log_prior[count])
            count += 1
    log_mass = np.log(mass)
    for i in range(count):
        log_prior[i] -= log_mass
    return count


@_compiled
def scan_sets(
    axes: PackedAxes,
    sets: Ints,
    blocks: Floats,
    totals: Floats,
    measures: Floats,
    limits: Floats,
    sharpness: float,
    one_sided: bool,
    answer: Floats,
    detail: Floats,
) -> None:
    """Weigh every rule on every set of variables, in every column of scores.

    A rule's exponent is its log prior plus `sharpness` times its squared contrast.

    Args:
        sets: sets x depth.
        blocks: blocks x patients x lanes. `totals` holds one pair for each block.
        measures: patients x lanes. `limits` holds their minimums, then their totals.
        answer: sets x 3 x columns. Receives the largest exponent, the sum of exp(exponent -
            largest), and the rule with the largest, numbered row by row over its conditions.
        detail: sets x rules, or empty. Receives each admitted rule's exponent in column 0.
    """
    room = 1
    for chosen in sets:
        needed = 1
        for variable in chosen:
            needed *= max(axes.n_bins[variable], axes.n_conditions[variable])
        room = max(room, needed)
    first, second, exponents = _aligned(2 * room), _aligned(2 * room), _aligned(room)
    rules = np.empty(room, np.int32)
    shares, log_prior = np.empty(room, np.float32), np.empty(room, np.float32)
    cells = np.empty(blocks.shape[1], np.int32)
    n_blocks = len(blocks)

    for index in range(len(sets)):
        chosen = sets[index]
        for patient in range(len(cells)):
            cells[patient] = 0
        for variable in chosen:
            bins, width = axes.bins[variable], axes.n_bins[variable]
            for patient in range(len(cells)):
                cells[patient] = cells[patient] * width + 2 * bins[patient]
        sums = _rule_sums(axes, chosen, cells, measures, first, second)
        count = _admit(axes, chosen, sums, limits, rules, shares, log_prior)

        for block in range(n_blocks):
            sums = _rule_sums(axes, chosen, cells, blocks[block], first, second)
            total, all_squares = load(totals, 2 * block), load(totals, 2 * block + 1)
            peak, best, mass = spread(_NOTHING), spread(0.0), spread(0.0)
            for i in range(count):
                inside, squares = load(sums, 2 * rules[i]), load(sums, 2 * rules[i] + 1)
                share = spread(shares[i])
                z_squared = _z_squared(inside, squares, share, total, all_squares, one_sided)
                exponent = z_squared * sharpness + log_prior[i]
                store(exponents, i, exponent)
                best = if_greater(exponent, peak, rules[i], best)
                peak = larger(exponent, peak)
            for i in range(count):
                mass = mass + exp(larger(load(exponents, i) - peak, -60.0))
            store(answer, (3 * index + 0) * n_blocks + block, peak)
            store(answer, (3 * index + 1) * n_blocks + block, mass)
            store(answer, (3 * index + 2) * n_blocks + block, best)
            if block == 0 and len(detail):
                for i in range(count):
                    detail[index, rules[i]] = exponents[LANES * i]


@_compiled
def grow_rules(
    axes: PackedAxes,
    bins_by_patient: Ints,
    parents: Ints,
    scores: Floats,
    measures: Floats,
    limits: Floats,
    sharpness: float,
    one_sided: bool,
    exponents: Floats,
) -> None:
    """Add one more condition, on each other variable, to each column's own parent rules.

    Args:
        parents: columns x parents x depth x (variable, condition).
        scores: columns x patients.
        measures: patients x lanes, with the last two lanes free.
        exponents: columns x parents x variables x conditions. Receives the added condition's log
            prior plus `sharpness` times the squared contrast, for admitted rules.
    """
    n, n_variables = bins_by_patient.shape
    most_bins = axes.masks.shape[2]
    histogram, sums = _aligned(n_variables * most_bins), _aligned(axes.masks.shape[1])
    members, selected = np.empty(n, np.int32), np.empty(n, np.bool_)
    # Here the lanes are one patient's measures, score and squared score.
    is_score, is_square = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    is_score[LANES - 2], is_square[LANES - 1] = 1, 1

    for column in range(len(parents)):
        total, all_squares = 0.0, 0.0
        for score in scores[column]:
            total, all_squares = total + score, all_squares + score * score
        for p in range(parents.shape[1]):
            parent = parents[column, p]
            for patient in range(n):
                selected[patient] = True
            for part in parent:
                mask, bins = axes.masks[part[0], part[1]], axes.bins[part[0]]
                for patient in range(n):
                    selected[patient] &= mask[bins[patient]]
            count = 0
            for patient in range(n):
                members[count] = patient
                count += selected[patient]

            for i in range(n_variables * most_bins):
                store(histogram, i, 0.0)
            for patient in members[:count]:
                score = scores[column, patient]
                value = (
                    load(measures, patient)
                    + (load(is_square, 0) * score + load(is_score, 0)) * score
                )
                for variable in range(n_variables):
                    at = variable * most_bins + bins_by_patient[patient, variable]
                    store(histogram, at, load(histogram, at) + value)

            for variable in range(n_variables):
                in_parent = False
                for depth in range(len(parent)):
                    in_parent |= parent[depth, 0] == variable
                if in_parent:
                    continue
                for step in range(axes.n_steps[variable]):
                    value = load(histogram, variable * most_bins + axes.steps[variable, step, 2])
                    if axes.steps[variable, step, 1] >= 0:
                        value = value + load(sums, axes.steps[variable, step, 1])
                    store(sums, axes.steps[variable, step, 0], value)
                for condition in range(axes.n_conditions[variable]):
                    at = LANES * condition
                    if _admitted(sums, at, limits):
                        inside, squares = sums[at + LANES - 2], sums[at + LANES - 1]
                        share = sums[at] / limits[1, 0]
                        z_squared = _z_squared(
                            inside, squares, share, total, all_squares, one_sided
                        )
                        exponents[column, p, variable, condition] = (
                            sharpness * z_squared + axes.log_prior[variable, condition]
                        )
