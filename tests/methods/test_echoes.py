import numpy as np
import pytest

import trialsift as ts
from trialsift.analysis.options import Options
from trialsift.analysis.searching import rule_family, with_echoes
from trialsift.effects.scores import endpoint_of, score_trial
from trialsift.evidence.question import Question
from trialsift.methods.echoes import NAME

OPTIONS = Options(0, 0.05, [], ["personas"], 1, None, 99, 1)


def trial_of(frame):
    outcome = ts.Continuous("y", better="higher")
    return ts.Trial(frame, arm="arm", control=0, outcome=outcome, covariates="x*")


def asked(frame, weights=None):
    """The question of one-variable rules, without and with its echoes."""
    trial = trial_of(frame)
    endpoint = endpoint_of(trial)
    rules = rule_family(trial.covariates, OPTIONS)
    plain = Question(score_trial(endpoint, 0, 1).arms[0], [rules], 20)
    return plain, with_echoes(endpoint, [plain], OPTIONS, weights or {})[0]


def noise(seed=0, n=600):
    rng = np.random.default_rng(seed)
    frame = {f"x{j}": rng.normal(size=n) for j in range(20)}
    return frame | {"arm": np.arange(n) % 2, "y": rng.normal(size=n)}


def echoes(question):
    return [family for family in question.families if family.name == NAME]


@pytest.mark.parametrize("sign", [1, -1])
def test_an_echo_adds_evidence_for_its_modifier(sign):
    frame = noise()
    frame["y"] += sign * 0.8 * frame["arm"] * (frame["x3"] > 0.3)
    plain, echoed = asked(frame)
    assert echoed.statistic()[0] > plain.statistic()[0] + 1.5
    assert echoed.weigh(echoed.scan()).lead(0).variables == ("x3",)


def test_a_modifier_without_an_echo_keeps_half_its_prior():
    frame = noise()
    frame["y"] += frame["x1"] / 3 + 0.8 * (frame["arm"] - 0.5) * (frame["x3"] > 0.3)
    plain, echoed = asked(frame)
    assert echoed.statistic()[0] >= plain.statistic()[0] - np.log(2) - 1e-4
    assert sum(f.prior for f in echoed.families) == pytest.approx(plain.families[0].prior)


def test_plain_prognosis_is_evidence_against_its_echo():
    frame = noise()
    frame["y"] += 0.5 * (frame["x3"] > 0.3)
    _, echoed = asked(frame)
    (family,) = echoes(echoed)
    assert ("x3",) in [candidate.variables for candidate in family.candidates]
    assert family.weigh(echoed.scan()).log_evidence[0] < 0


def test_the_users_priors_carry_over():
    frame = noise()
    frame["y"] += 0.4 * (frame["x3"] > 0) + 0.4 * (frame["x4"] > 0)

    def on_x4(weights):
        (family,) = echoes(asked(frame, weights)[1])
        return sum(candidate.variables == ("x4",) for candidate in family.candidates)

    assert on_x4({"x4": 0.01}) < on_x4({}) / 2


def test_one_doubted_variable_is_enough_to_doubt_a_rule():
    frame = noise()
    frame["y"] += 1.5 * frame["arm"] * (frame["x0"] > 0) * (frame["x1"] > 0) + 0.3 * frame["x0"]
    result = ts.analyze(trial_of(frame), priors={"x0": 1e-6}, resamples=19)
    assert "x0" not in result.comparisons[0].subgroups[0].variables


def test_noise_in_a_small_arm_does_not_echo_as_a_modifier():
    """Were that arm's noise in both statistics, every chance pattern would seem confirmed."""
    gains = []
    for seed in range(20):
        frame = noise(seed, 400)
        frame["arm"] = (np.arange(400) % 4 == 0) * 1
        frame["y"] *= 1 + 4 * frame["arm"]
        plain, echoed = asked(frame)
        gains.append(echoed.statistic()[0] - plain.statistic()[0])
    assert np.mean(gains) < 0.1
