"""The compiled scans. No rule's membership is ever built for an exhaustive search.

For each set of variables, scores and their variances are summed into a small histogram, and running
sums along each axis turn its cells into rules. Sixteen resamples travel together as one value.
A "pair" below is two such values side by side: the scores, then the variances.
"""

from typing import Any

import numpy as np
from numba import njit

from trialsift.core.arrays import Floats, Ints
from trialsift.evidence.axes import PackedAxes
from trialsift.evidence.lanes import LANES, exp, if_greater, larger, load, spread, store

compiled = njit(cache=True, nogil=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")

# Variances average one, so a smaller sum than this is rounding error.
_LEAST_VARIANCE = 1e-2
_NOTHING = -1e30
# Patients are gathered a tile at a time, so that a large trial reads from the cache too.
_TILE = 1024
_SETS_TOGETHER = 12
_GROWTH_TILE, _RESAMPLES_TOGETHER = 4096, 16


@inlined
def squared_contrast(
    inside: Any, variance: Any, share: Any, total: Any, all_variance: Any, one_sided: bool
) -> Any:
    """A rule's squared, studentized contrast. Works on numbers and on lanes."""
    if one_sided:
        gain, other = larger(inside, 0.0), larger(total - inside, 0.0)
        return larger(
            gain * gain / larger(variance, _LEAST_VARIANCE),
            other * other / larger(all_variance - variance, _LEAST_VARIANCE),
        )
    contrast_variance = (1 - share - share) * variance + share * share * all_variance
    return inside * inside / larger(contrast_variance, _LEAST_VARIANCE)


@inlined
def admitted(sums: Floats, start: int, limits: Floats) -> bool:
    """Whether a rule, and its complement too, holds enough of every measure."""
    enough = True
    for measure in range(limits.shape[1]):
        held = sums[start + measure]
        enough &= min(held, limits[1, measure] - held) >= limits[0, measure]
    return enough


@inlined
def aligned(groups: int) -> Floats:
    """Room for `groups` values, none of which straddles a cache line."""
    raw = np.empty((groups + 1) * LANES, np.float32)
    skip = np.int64(-np.int64(raw.ctypes.data) % 64) // 4
    return raw[skip : skip + groups * LANES]


@compiled
def interleave(first: Floats, second: Floats) -> Floats:
    """Two matrices of rows x patients as blocks x patients x pair, sixteen rows to a block."""
    rows, n = first.shape
    n_blocks = -(-rows // LANES)
    blocks = aligned(2 * n * n_blocks).reshape(n_blocks, n, 2 * LANES)
    for block in range(n_blocks):
        for patient in range(n):
            store(blocks, 2 * (block * n + patient), 0.0)
            store(blocks, 2 * (block * n + patient) + 1, 0.0)
            for lane in range(min(LANES, rows - LANES * block)):
                blocks[block, patient, lane] = first[LANES * block + lane, patient]
                blocks[block, patient, LANES + lane] = second[LANES * block + lane, patient]
    return blocks


@inlined
def _cell_count(axes: PackedAxes, chosen: Ints) -> int:
    size = 1
    for variable in chosen:
        size *= axes.n_bins[variable]
    return size


@compiled
def _sort_by_cell(axes: PackedAxes, chosen: Ints, order: Ints, ends: Ints) -> None:
    """Within each tile, list the patients cell by cell. `ends` is tiles x cells."""
    cells, size = np.empty(_TILE, np.uint16), _cell_count(axes, chosen)
    for tile in range(len(ends)):
        start, places = tile * _TILE, ends[tile]
        count = min(_TILE, len(order) - start)
        for i in range(count):
            cells[i] = 0
        for variable in chosen:
            bins, width = axes.bins[variable, start:], np.uint16(axes.n_bins[variable])
            for i in range(count):
                cells[i] = cells[i] * width + bins[i]
        for cell in range(size):
            places[cell] = 0
        for i in range(count):
            places[cells[i]] += 1
        end = 0
        for cell in range(size):
            places[cell], end = end, end + places[cell]
        listed = order[start:]
        for i in range(count):
            listed[places[cells[i]]] = i
            places[cells[i]] += 1


@compiled
def _histograms(
    axes: PackedAxes, sets: Ints, orders: Ints, ends: Ints, values: Floats, histograms: Floats
) -> None:
    """For each set, one pair per cell. Every set reads a tile while it is in the cache."""
    for tile in range(ends.shape[1]):
        rows = values[tile * _TILE :]
        for index in range(len(sets)):
            order, sums, begin = orders[index, tile * _TILE :], histograms[index], np.uint16(0)
            for cell in range(_cell_count(axes, sets[index])):
                total, variance, end = spread(0.0), spread(0.0), ends[index, tile, cell]
                if tile:
                    total, variance = load(sums, 2 * cell), load(sums, 2 * cell + 1)
                for place in range(np.uint64(begin), np.uint64(end)):
                    total = total + load(rows, 2 * order[place])
                    variance = variance + load(rows, 2 * order[place] + 1)
                store(sums, 2 * cell, total)
                store(sums, 2 * cell + 1, variance)
                begin = end


@compiled
def _rule_sums(axes: PackedAxes, chosen: Ints, first: Floats, second: Floats) -> Floats:
    """From a pair per cell in `first` to a pair per rule, left in one of the two arrays."""
    size = _cell_count(axes, chosen)
    # Each pass turns the leading axis from bins into conditions and moves it to the end.
    for variable in chosen:
        width = axes.n_conditions[variable]
        rest = size // axes.n_bins[variable]
        for step in range(axes.n_steps[variable]):
            condition = axes.steps[variable, step, 0]
            earlier = axes.steps[variable, step, 1]
            start = axes.steps[variable, step, 2] * rest
            for i in range(rest):
                total, variance = load(first, 2 * (start + i)), load(first, 2 * (start + i) + 1)
                if earlier >= 0:
                    total = total + load(second, 2 * (i * width + earlier))
                    variance = variance + load(second, 2 * (i * width + earlier) + 1)
                store(second, 2 * (i * width + condition), total)
                store(second, 2 * (i * width + condition) + 1, variance)
        first, second, size = second, first, rest * width
    return first


@compiled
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
        if admitted(sums, 2 * LANES * rule, limits):
            rules[count], log_prior[count] = rule, log_prior[rule]
            shares[count] = sums[2 * LANES * rule] / limits[1, 0]
            mass += np.exp(log_prior[count])
            count += 1
    log_mass = np.log(mass)
    for i in range(count):
        log_prior[i] -= log_mass
    return count


@compiled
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
    """Weigh every rule on every set of variables, in every resample.

    A rule's exponent is its log prior plus `sharpness` times its squared contrast.

    Args:
        sets: sets x depth.
        blocks: blocks x patients x pair. `totals` holds one pair for each block.
        measures: patients x pair. `limits` holds their minimums, then their totals.
        answer: sets x 3 x resamples. Receives the largest exponent, the sum of exp(exponent -
            largest), and the rule with the largest, numbered row by row over its conditions.
        detail: sets x rules, or empty. Receives each admitted rule's exponent in resample 0.
    """
    room, most_cells = 1, 1
    for chosen in sets:
        needed = 1
        for variable in chosen:
            needed *= max(axes.n_bins[variable], axes.n_conditions[variable])
        room, most_cells = max(room, needed), max(most_cells, _cell_count(axes, chosen))
    n_blocks, n = blocks.shape[:2]
    n_tiles = -(-n // _TILE)
    together = _SETS_TOGETHER if n_tiles > 1 else 1
    histograms = aligned(2 * room * together).reshape(together, -1)
    work, exponents = aligned(2 * room), aligned(room)
    orders = np.empty((together, n), np.uint16)
    ends = np.empty((together, n_tiles, most_cells), np.uint16)
    counts, rules = np.empty(together, np.int64), np.empty((together, room), np.int32)
    shares = np.empty((together, room), np.float32)
    log_priors = np.empty((together, room), np.float32)

    for start in range(0, len(sets), together):
        group = sets[start : start + together]
        for g in range(len(group)):
            _sort_by_cell(axes, group[g], orders[g], ends[g])
        _histograms(axes, group, orders, ends, measures, histograms)
        for g in range(len(group)):
            sums = _rule_sums(axes, group[g], histograms[g], work)
            counts[g] = _admit(axes, group[g], sums, limits, rules[g], shares[g], log_priors[g])

        for block in range(n_blocks):
            _histograms(axes, group, orders, ends, blocks[block], histograms)
            total, all_variance = load(totals, 2 * block), load(totals, 2 * block + 1)
            for g in range(len(group)):
                sums = _rule_sums(axes, group[g], histograms[g], work)
                peak, best, mass = spread(_NOTHING), spread(0.0), spread(0.0)
                for i in range(counts[g]):
                    rule, share = rules[g, i], spread(shares[g, i])
                    inside, variance = load(sums, 2 * rule), load(sums, 2 * rule + 1)
                    z_squared = squared_contrast(
                        inside, variance, share, total, all_variance, one_sided
                    )
                    exponent = z_squared * sharpness + log_priors[g, i]
                    store(exponents, i, exponent)
                    best = if_greater(exponent, peak, rule, best)
                    peak = larger(exponent, peak)
                for i in range(counts[g]):
                    mass = mass + exp(larger(load(exponents, i) - peak, -60.0))
                at = 3 * (start + g) * n_blocks + block
                store(answer, at, peak)
                store(answer, at + n_blocks, mass)
                store(answer, at + 2 * n_blocks, best)
                if block == 0 and len(detail):
                    for i in range(counts[g]):
                        detail[start + g, rules[g, i]] = exponents[LANES * i]


@compiled
def _member_histograms(
    axes: PackedAxes,
    bins_by_patient: Ints,
    parents: Ints,
    scores: Floats,
    variances: Floats,
    measures: Floats,
    histograms: Floats,
) -> None:
    """For each resample and parent: its members' sums in every bin of every variable.

    Here the lanes are one patient's measures, score and variance.
    """
    n, n_variables = bins_by_patient.shape
    most_bins = axes.masks.shape[2]
    members, selected = np.empty(_GROWTH_TILE, np.uint32), np.empty(_GROWTH_TILE, np.bool_)
    is_score, is_variance = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    is_score[LANES - 2], is_variance[LANES - 1] = 1, 1
    for start in range(0, n, _GROWTH_TILE):
        size = min(_GROWTH_TILE, n - start)
        for resample, p in np.ndindex(parents.shape[:2]):
            for i in range(size):
                selected[i] = True
            for part in parents[resample, p]:
                mask, bins = axes.masks[part[0], part[1]], axes.bins[part[0], start:]
                for i in range(size):
                    selected[i] &= mask[bins[i]]
            count = 0
            for i in range(size):
                members[count] = start + i
                count += selected[i]

            histogram = histograms[resample, p]
            if start == 0:
                for i in range(n_variables * most_bins):
                    store(histogram, i, 0.0)
            for patient in members[:count]:
                value = load(measures, 2 * patient) + load(is_score, 0) * scores[resample, patient]
                value = value + load(is_variance, 0) * variances[resample, patient]
                for variable in range(n_variables):
                    at = variable * most_bins + bins_by_patient[patient, variable]
                    store(histogram, at, load(histogram, at) + value)


@compiled
def grow_rules(
    axes: PackedAxes,
    bins_by_patient: Ints,
    parents: Ints,
    scores: Floats,
    variances: Floats,
    measures: Floats,
    limits: Floats,
    sharpness: float,
    one_sided: bool,
    exponents: Floats,
) -> None:
    """Add one more condition, on each other variable, to each resample's own parent rules.

    Args:
        parents: resamples x parents x depth x (variable, condition).
        scores: resamples x patients, as is `variances`.
        measures: patients x pair, with the last two lanes free.
        exponents: resamples x parents x variables x conditions. Receives the added condition's log
            prior plus `sharpness` times the squared contrast, for admitted rules.
    """
    n, n_variables = bins_by_patient.shape
    most_bins = axes.masks.shape[2]
    together, n_parents = _RESAMPLES_TOGETHER if n > _GROWTH_TILE else 1, parents.shape[1]
    room = aligned(together * n_parents * n_variables * most_bins)
    histograms, sums = room.reshape(together, n_parents, -1), aligned(axes.masks.shape[1])

    for resample in range(len(parents)):
        if resample % together == 0:
            rows = slice(resample, resample + together)
            _member_histograms(
                axes,
                bins_by_patient,
                parents[rows],
                scores[rows],
                variances[rows],
                measures,
                histograms,
            )
        total, all_variance = 0.0, 0.0
        for patient in range(n):
            total += scores[resample, patient]
            all_variance += variances[resample, patient]
        for p in range(n_parents):
            parent, histogram = parents[resample, p], histograms[resample % together, p]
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
                    if admitted(sums, at, limits):
                        inside, variance = sums[at + LANES - 2], sums[at + LANES - 1]
                        share = sums[at] / limits[1, 0]
                        z_squared = squared_contrast(
                            inside, variance, share, total, all_variance, one_sided
                        )
                        exponents[resample, p, variable, condition] = (
                            sharpness * z_squared + axes.log_prior[variable, condition]
                        )
