"""The computed facts as sentences. Explanations, answers and training data all come from these."""

import json
import re
from collections.abc import Iterator, Sequence

from trialsift.language.checker import Fact
from trialsift.language.narrative import INSTRUCTIONS, Narrative, Narrator, prompt
from trialsift.methods.phenotypes.section import Cluster, Phenotypes, Trait
from trialsift.methods.phenotypes.settings import NAME
from trialsift.report import numbers
from trialsift.report.wording import SIMULATED, Entry, Wording, rule_words

_MOST_IN_AN_ANSWER = 12
_ABOUT_EFFECTS = re.compile(
    r"respon|benefit|effect|effica|work|harm|help|treat|drug|dose|better|worse|outcome|support"
    r"|significan|verdict|subgroup|enrich"
)
_ABOUT_CLUSTERS = re.compile(r"cluster|phenotype|group|stab|large|small|big")
_EMPTY_WORDS = re.compile(
    r"\b(?:wh\w+|how|many|much|is|are|was|were|do|does|did|the|an?|of|in|on|to|for|and|or|with"
    r"|has|have|there|this|that|it|me|tell|about|patients?|people|clusters?|phenotypes?|trial"
    r"|describe|explain|common|characteristics|group\w*|like|most|mean|average|other\w*)\b"
)


def profile_facts(cluster: Cluster) -> list[Fact]:
    """Nothing here depends on arms or outcomes."""
    name, percent = cluster.name, numbers.percent
    texts = [f"{name} holds {cluster.n:,} patients ({percent(cluster.share)} of the trial)."]
    texts += [f"In {name}, {_trait_words(trait)}." for trait in cluster.traits]
    if near := cluster.approximation:
        texts.append(
            f"The rule that comes closest to {name} is {rule_words(near.rule, near.variables)}; it "
            f"covers {percent(near.covers)} of {name}, and {percent(near.precision)} of those who "
            f"meet it belong to {name}."
        )
    texts.append(f"The stability of {name} is {percent(cluster.stability)}.")
    return [Fact(subject=name, text=text) for text in texts]


def explained(cluster: Cluster, narrator: Narrator) -> Cluster:
    facts = profile_facts(cluster)
    told = narrator.narrate(_profile_question(cluster), facts, _joined(facts))
    return cluster.model_copy(update={"explanation": told})


def answer(result: Entry, question: str, narrator: Narrator) -> Narrative:
    """From the facts that bear on the question. The verdict goes with any word about effects."""
    clusters, asked = _clusters(result), question.casefold()
    labels = set(re.findall(r"\b(?:c|cluster |phenotype )(\d+)\b", asked))
    named = [cluster for cluster in clusters if cluster.name[1:] in labels]
    if len(named) < len(labels):
        return Narrative(text=f"There is no such cluster. {_sizes(clusters).text}")
    if _ABOUT_EFFECTS.search(asked):
        facts = [] if named else _trial_facts(result)
        if not named and re.search("cluster|phenotype", asked):
            named = [one for one in clusters if any(effect.supported for effect in one.effects)]
            facts += [] if named else [Fact(text="No cluster is a supported subgroup.")]
        facts += [fact for one in named for fact in _effect_facts(result, one)]
        told = narrator.narrate(question, facts, _joined(facts, "\n"))
        return told.model_copy(update={"text": f"{told.text}\n{_verdict(result)}"})
    known = [fact for cluster in named or clusters for fact in profile_facts(cluster)]
    wanted = _stems(re.sub(r"\b(?:c|cluster |phenotype )\d+\b", "", asked))
    matches = [len(wanted & _stems(fact.text)) for fact in known]
    facts = [f for f, count in zip(known, matches, strict=True) if 0 < count == max(matches)]
    if not facts and not named and (_ABOUT_CLUSTERS.search(asked) or not wanted):
        facts = [_sizes(clusters), *(f for c in clusters for f in profile_facts(c)[1:2])]
    if not (facts or named):
        return Narrative(
            text="The computed facts say nothing on that. They cover what sets each cluster apart, "
            "its size and stability, and the treatment's effects."
        )
    facts = facts[:_MOST_IN_AN_ANSWER] or known
    return narrator.narrate(question, facts, _joined(facts, "\n"))


def training_lines(result: Entry) -> bytes:
    """JSON Lines of chats, with the prompts that trialsift sends and the template's answers."""

    def examples() -> Iterator[tuple[str, list[Fact]]]:
        yield "Who benefits from the treatment?", _trial_facts(result)
        for cluster in _clusters(result):
            yield _profile_question(cluster), profile_facts(cluster)
            yield f"How does {cluster.name} respond to treatment?", _effect_facts(result, cluster)

    def line(question: str, facts: list[Fact]) -> str:
        facts = [Fact(text=SIMULATED)] * result["simulated"] + facts
        turns = {
            "system": INSTRUCTIONS,
            "user": prompt(question, facts),
            "assistant": _joined(facts),
        }
        return json.dumps({"messages": [{"role": r, "content": c} for r, c in turns.items()]})

    return "".join(line(*example) + "\n" for example in examples()).encode()


def _clusters(result: Entry) -> list[Cluster]:
    section = result["sections"].get(NAME)
    return Phenotypes.model_validate(section["content"]).clusters if section else []


def _sizes(clusters: Sequence[Cluster]) -> Fact:
    sizes = ", ".join(f"{cluster.name} with {cluster.n:,} patients" for cluster in clusters)
    return Fact(
        text=f"There are {len(clusters)} clusters: {sizes}." if sizes else "No clusters were made."
    )


def _trait_words(trait: Trait) -> str:
    if not trait.is_share:
        inside, outside = numbers.plain(trait.inside), numbers.plain(trait.outside)
        return f"mean {trait.name} is {inside}, against {outside} in the others"
    inside, outside = numbers.percent(trait.inside), numbers.percent(trait.outside)
    what = f"have {trait.name.removeprefix('has ')}"
    if trait.name.startswith("a relative has "):
        what = trait.name.replace("a relative has", "have a relative with", 1)
    elif trait.name.startswith("may have "):
        what = trait.name
    return f"{inside} {what}, against {outside} of the others"


def _effect_facts(result: Entry, cluster: Cluster) -> list[Fact]:
    words, texts = Wording(result), []
    for effect, comparison in zip(cluster.effects, result["comparisons"], strict=True):
        corrected = effect.corrected.model_dump() if effect.corrected else None
        texts += [
            f"{cluster.name} is {'' if effect.supported else 'not '}a supported subgroup for "
            f"{words.title(comparison)}.",
            f"In {cluster.name} the corrected {words.scale} for {words.arm(effect.arm)} is "
            f"{words.effect(corrected)}.",
        ]
    return [Fact(subject=cluster.name, text=text) for text in texts]


def _trial_facts(result: Entry) -> list[Fact]:
    words = Wording(result)
    overall = [f"Overall for {words.title(c)}: {words.overall(c)}" for c in result["comparisons"]]
    return [Fact(text=text) for text in (*overall, *words.conclusions())]


def _verdict(result: Entry) -> str:
    p = numbers.p_value(result["heterogeneity_p"], resampled=True)
    return f"{Wording(result).headline} (p {p}, adjusted for the whole search)."


def _profile_question(cluster: Cluster) -> str:
    return f"What do the patients in {cluster.name} have in common?"


def _joined(facts: Sequence[Fact], between: str = " ") -> str:
    return between.join(fact.text for fact in facts)


def _stems(text: str) -> set[str]:
    words = re.findall(r"\w+", _EMPTY_WORDS.sub(" ", text.casefold()))
    return {re.sub(r"(?<=\w{3})(s|le|ility)$", "", word) for word in words}
