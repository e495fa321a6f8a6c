"""A model as an analysis keeps it, among its private files."""

from collections.abc import Mapping

from trialsift.core.documents import Frozen
from trialsift.core.errors import InputError
from trialsift.methods.prognostic.model import PrognosticModel, strata_of
from trialsift.methods.prognostic.scoring import Measurements
from trialsift.trial.columns import Column
from trialsift.trial.overlap import shared_patients

INDEX, STRATUM = "prognostic_index", "prognostic_stratum"
KEPT = "index.json"


class Placing(Frozen):
    model: PrognosticModel
    #: The names under which the analysis knows the two columns.
    index: str = INDEX
    stratum: str = STRATUM
    #: Of the training cohort; empty if the model was shared without them.
    fingerprints: list[str] = []

    @classmethod
    def read(cls, content: bytes) -> "Placing":
        try:
            return cls.model_validate_json(content)
        except ValueError as error:
            raise InputError(
                "The result's prognostic model is absent or damaged. Run the analysis again."
            ) from error

    def columns(self, patients: Measurements) -> tuple[Column, Column]:
        index = self.model.index(patients)
        return Column(self.index, index), strata_of(index, self.stratum)

    def refuse_cohort(self, patients: Measurements) -> None:
        if shared := shared_patients(self.fingerprints, patients.fingerprints):
            raise InputError(
                f"{shared:,} of the trial's patients are in the cohort that the prognostic index "
                "was trained on, so it has seen their outcomes and could produce false findings. "
                "Leave them out with `where`, or train it on other patients. The trial's own "
                'outlook is tested by the method "risk", which is cross-fitted.'
            )


def kept_indices(files: Mapping[str, bytes]) -> list[Placing]:
    """Those among a result's files, however many confirmations have passed them on."""
    return [Placing.read(files[path]) for path in files if path.endswith(f"prognostic/{KEPT}")]
