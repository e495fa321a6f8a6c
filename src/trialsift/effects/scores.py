"""From a trial to the per-patient scores that the evidence engine judges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from trialsift.core.arrays import Floats, Ints, Mask, indicators
from trialsift.effects.binary import BinaryEndpoint
from trialsift.effects.continuous import ContinuousEndpoint
from trialsift.effects.design import feature_matrix, standardized, term_matrix
from trialsift.effects.endpoint import Endpoint, WorkingFit
from trialsift.effects.precision import fit_precision, reweighted
from trialsift.effects.prognosis import Prognosis, fit_prognosis
from trialsift.effects.propensity import centre_arm
from trialsift.effects.repeated import RepeatedEndpoint
from trialsift.effects.survival import SurvivalEndpoint
from trialsift.trial.columns import Column
from trialsift.trial.outcomes import Binary, Continuous, Repeated, Survival
from trialsift.trial.trial import Trial

_ENDPOINTS: dict[type, type[Endpoint]] = {
    Continuous: ContinuousEndpoint,
    Binary: BinaryEndpoint,
    Survival: SurvivalEndpoint,
}


@dataclass(frozen=True)
class Scores:
    """One arm against control under one null. Arrays cover the patients of every arm."""

    #: Signed so that more is better, in the units of the link scale times `information`.
    residual: Floats
    information: Floats
    #: Zero for patients of other arms.
    centred_arm: Floats
    #: Whether `information` is also the residual's variance, as it is for events.
    known_variance: bool
    #: The factor by which noisier patients' residual and information were reduced.
    precision: Floats | float = 1.0

    @property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.precision))

    def shift(self, effects: Floats) -> Floats:
        """How far these effects, one per patient, move the residuals."""
        return self.information * self.centred_arm * effects

    def unweighted(self) -> "Scores":
        """Noisy patients count in full here, as they do in the effect that is reported."""
        residual, information = self.residual / self.precision, self.information / self.precision
        return replace(self, residual=residual, information=information, precision=1.0)

    @property
    def weight(self) -> Floats:
        """Each patient's information about the treatment effect."""
        return self.information * self.centred_arm**2

    @property
    def effect(self) -> float:
        """The effect that the residuals still hold."""
        return float(self.residual @ self.centred_arm / self.weight.sum())


@dataclass(frozen=True)
class ArmScores:
    treated: Mask
    control: Mask
    stratum: Ints
    #: Under a constant effect: the null of `heterogeneity_p`.
    constant: Scores
    #: Under no effect in anyone: the null of `benefit_p`.
    no_effect: Scores


@dataclass(frozen=True)
class TrialScores:
    arms: list[ArmScores]
    prognosis: Prognosis


def endpoint_of(trial: Trial) -> Endpoint:
    if isinstance(trial.outcome, Repeated) and trial.schedule is not None:
        return RepeatedEndpoint(trial, trial.outcome, trial.schedule)
    return _ENDPOINTS[type(trial.outcome)](trial)


def score_trial(
    endpoint: Endpoint,
    seed: int,
    n_jobs: int,
    indices: Sequence[Column] = (),
    by_precision: bool = False,
) -> TrialScores:
    """`indices` are outside predictions of the outlook, which sharpen the trial's own."""
    trial = endpoint.trial
    features = feature_matrix([*trial.baseline, *indices])
    prognosis = fit_prognosis(endpoint, features, seed, n_jobs)
    outlook = standardized(prognosis.prediction[:, None])
    # On a ratio scale, the balance of information bends with the outlook.
    bent = np.hstack([outlook, standardized(np.clip(outlook, -2.5, 2.5) ** 2)])
    strata = indicators(trial.stratum) if trial.strata else np.empty((trial.n, 0))
    terms = np.hstack([strata, term_matrix(trial.adjust, trial.n), outlook])
    ridge, repairs = np.ones(terms.shape[1]), np.hstack([outlook, features])

    constant = endpoint.final_fit(trial.arm, terms, ridge, repairs)
    precision: Floats | float = 1.0
    if by_precision and not endpoint.is_ratio:
        precision = fit_precision(constant, trial.arm, repairs, seed)

    def scores(fit: WorkingFit, arm: Ints, treated: Mask, pair: Mask) -> Scores:
        fit = reweighted(fit, precision, arm, terms)
        centred = np.zeros(trial.n)
        centred[pair] = centre_arm(
            treated[pair],
            fit.information[pair],
            strata[pair],
            (bent if endpoint.is_ratio else outlook)[pair],
            features[pair],
        )
        residual = endpoint.direction * endpoint.unit * fit.residual
        return Scores(residual, fit.information, centred, endpoint.is_ratio, precision)

    control, arms = trial.arm == 0, []
    for code in range(1, len(trial.arms)):
        treated = trial.arm == code
        pair = treated | control
        merged = np.where(treated, 0, trial.arm)
        no_effect = endpoint.final_fit(merged, terms, ridge, repairs)
        arms.append(
            ArmScores(
                treated,
                control,
                trial.stratum,
                scores(constant, trial.arm, treated, pair),
                scores(no_effect, merged, treated, pair),
            )
        )
    return TrialScores(arms, prognosis)
