"""The methods paragraph, ready for a paper."""

from trialsift.report.wording import METHODS, Wording, series

_COUNTS = ("", "one", "two", "three", "four")


def methods_paragraph(words: Wording) -> str:
    result, settings, search = words.result, words.settings, words.result["search"]
    several = len(result["comparisons"]) > 1
    depth = search["exhaustive_depth"]
    described = {
        "personas": f"all rules on a grid of cut-offs with up to {_COUNTS[depth]} "
        f"covariate{'s' * (depth > 1)}, and their complements (at least {search['min_size']:,} "
        "patients on each side"
        + (
            "; the best were extended by a third covariate within every resample)"
            if search["grown"]
            else ")"
        ),
        "strategist": "the subgroups that the strategist nominated",
        "slopes": "smooth trends in the ranks of single covariates",
        "ridge": "a ridge model of all covariates",
        "risk": "a trend in predicted baseline risk",
        "hypothesis": f"the declared subgroups ({'; '.join(settings['hypotheses'])})",
    }
    candidates = [described.get(name) or METHODS[name].lower() for name in words.candidates]
    sentences = [
        f"We analysed {result['n']:,} {'simulated ' * result['simulated']}patients with trialsift "
        f"{result['version']} (seed {result['seed']}).",
        f"The overall {words.scale} was estimated by {words.model}"
        f"{', for each treated arm against control separately' * several}.",
        f"We tested the null hypothesis of a constant {words.scale}"
        f"{', given prognosis,' * words.is_ratio} across {len(result['covariates']):,} baseline "
        f"covariate{'s' * (len(result['covariates']) > 1)}.",
        "Each patient's score was the residual from a cross-fitted prognostic model (lasso and "
        "boosted trees) with a constant treatment effect, multiplied by the arm minus its fitted "
        "propensity.",
        "Scores were weighted by the inverse of a cross-fitted model of the residual variance."
        * search["by_precision"],
        f"Candidate effect modifiers were {series(candidates)}.",
        "Rules and trends that showed in the outcome of all arms together had more prior weight, "
        "with the sign and size that a modifier would need to cause that pattern."
        * any(family["name"] == "echoes" for family in search["families"]),
        *(section["methods"] for section in result["sections"].values()),
        "The test statistic was the prior-weighted average of the candidates' Bayes factors, "
        f"referred to {search['chance']['resamples']:,} permutations of the arm"
        f"{' within strata' * bool(settings['strata'])}, each of which repeated the whole search"
        f"{' and took the largest statistic over arms' * several}; the level was "
        f"{settings['alpha']:g}.",
        "A second, one-sided test of the same subgroups addressed the null hypothesis of no effect "
        "in any patient.",
        "Subgroup effects were corrected for selection by Bayesian model averaging over the "
        "candidates, and are given with 95% intervals.",
    ]
    return " ".join(filter(None, sentences))
