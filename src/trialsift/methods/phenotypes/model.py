"""All that places a new patient. It is saved under private/, as JSON."""

import json
from typing import Literal

from trialsift.core.documents import Frozen
from trialsift.core.errors import InputError
from trialsift.methods.phenotypes.clusters import Partition
from trialsift.methods.phenotypes.covariates import Scaling
from trialsift.methods.phenotypes.latent import Space
from trialsift.methods.phenotypes.settings import Array

FORMAT = 1


class Concept(Frozen):
    label: str
    #: The least mean similarity of a phrase to the concept's own; None for one coded event.
    similarity: float | None
    centre: Array


class Variable(Frozen):
    """A concept with a status, or one concept before another; both are positions in the list."""

    name: str
    status: int = 0
    first: int
    then: int | None = None


class Vocabulary(Frozen):
    concepts: list[Concept]
    variables: list[Variable]


class GraphCode(Frozen):
    #: From an event's embedding to its node's few dimensions.
    axes: Array
    #: By numeric piece of metadata, then by event.
    medians: dict[str, dict[str, float]]
    tags: list[str]
    #: The mean of the events' ages on a log scale.
    usual_age: float


class Reading(Frozen):
    """How text became numbers."""

    encoder: str
    digest: str
    centre: Array
    #: The tables that new patients need too.
    tables: list[Literal["notes", "events"]]
    word_covariates: bool
    vocabulary: Vocabulary
    graph: GraphCode | None


class Clustering(Frozen):
    column: str
    scaling: Scaling
    space: Space
    partition: Partition
    #: A patient who lacks a greater share of the covariates than this is in no cluster.
    most_missing: float


class Model(Frozen):
    format: Literal[1]
    reading: Reading | None
    #: None if the patients formed no clusters.
    clustering: Clustering | None


def open_model(content: bytes) -> Model:
    try:
        fields = json.loads(content)
        if fields["format"] <= FORMAT:
            return Model.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            "The phenotypes' model under private/ is missing or damaged. Run the analysis again."
        ) from error
    raise InputError("The phenotypes' model was saved by a later version. Upgrade trialsift.")
