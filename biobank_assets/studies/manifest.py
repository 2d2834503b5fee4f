"""A model's manifest, and the model card that is written from it."""

import re

from biobank_assets.cohort.info import TopCode
from biobank_assets.report.labels import Labels
from biobank_assets.storable import Storable
from biobank_assets.studies.card import Input, ModelCard
from biobank_assets.studies.trace import Trace

_CLAIMS = {
    "association": "An association at the time of the sample, not a future risk.",
    "future risk": "An estimate of future risk.",
}


class Origin(Storable):
    """What another project must know of the study and the cohort behind a model."""

    inputs: tuple[str, ...]
    """The study's modalities and columns."""
    roles: dict[str, str]
    plausible: dict[str, tuple[float, float]]
    identifiers: tuple[str, ...]
    """The names of the columns that identify people."""
    exclude_days: float
    cap_years: float | None
    excludes_history: bool
    trace: Trace
    terms: dict[str, str] = {}
    """The formula of each input that was computed from other columns."""
    assay_scale: str | None = None
    """The NHANES release on whose scale its inputs were."""


class Manifest(Storable):
    """All that is known of a stored model without loading it."""

    study: str
    card: ModelCard
    model_digest: str
    top_codes: dict[str, TopCode]
    where: str | None
    is_simulated: bool
    is_enriched: bool
    cohorts: tuple[str, ...]
    """The settings of the study's cohorts, as JSON. New people are read with these, so that a
    later change of units in the project does not reach a model that was trained without it."""
    failure: str = ""
    """Where the model is known to have failed."""
    smallest_cell: int = 5
    origin: Origin | None = None
    """None if the model is from before they could be exported."""
    labels: Labels = Labels()
    """Of the model's inputs and of what it predicts."""

    def shared(self) -> "Manifest":
        """What may leave the project: its card describes no fewer people than `smallest_cell`."""
        card = self.card.shared(self.smallest_cell)
        where = "a condition on a few of them holds" if self._names_rare_level else self.where
        return self.model_copy(update={"card": card, "where": where, "smallest_cell": 1})

    @property
    def _names_rare_level(self) -> bool:
        return any(
            f"'{level}'" in (self.where or "")
            for item in self.card.inputs
            for level, size in zip(item.categories or (), item.sizes, strict=False)
            if size < self.smallest_cell
        )

    @property
    def asked(self) -> list[Input]:
        """The inputs that a file of new people must have, and the rest of their libraries."""
        derived = {top_code.indicator for top_code in self.top_codes.values()}
        own = {item.name: item for item in self.card.inputs if item.name not in derived}
        counted = (taxon for taxa in self.card.libraries for taxon in taxa if taxon not in own)
        return [*own.values(), *(Input(name=taxon) for taxon in counted)]

    @property
    def statement(self) -> str:
        """What goes with every answer."""
        simulated = " The model was trained on simulated data." * self.is_simulated
        enriched = " Cases were oversampled, so it describes no population." * self.is_enriched
        claim = f"{_CLAIMS[self.card.claim]} For research only.{simulated}{enriched}"
        return f"{self.failure} {claim}".lstrip()

    def as_markdown(self) -> str:
        if self.smallest_cell > 1:
            return self.shared().as_markdown()
        card, where = self.card, f" where {self.where}" if self.where else ""
        facts = {
            "Kind": card.kind,
            "Method": card.method,
            "Trained on": f"{card.training_rows:,} samples of {card.cohort}{where}",
            "Sampling weight": card.weight or "none",
            "Data fingerprint": card.data_fingerprint[:16],
            "Seed": str(card.seed),
            "Libraries": ", ".join(f"{name} {number}" for name, number in card.versions.items()),
        }
        if card.libraries:
            facts["Counts"] = "per million of each sample's total; give them at any depth"
        smoke = ["This was a smoke run: training was cut short."] * card.is_smoke
        sections = {
            "Training": [f"{name}: {fact}" for name, fact in facts.items()],
            "Held-out performance": [
                f"{name}: {value:.3f}" for name, value in card.metrics.items()
            ],
            "Limits": [*smoke, *card.limits],
            "Inputs": [f"{item.name}: {expected_values(item)}" for item in self.asked],
        }
        claim = self.statement.removeprefix(self.failure).lstrip()  # the summary has the failure
        lines = [f"# Model card: {self.study}", "", as_markdown_text(card.summary), "", claim]
        for title, items in sections.items():
            lines += (
                ["", f"## {title}", "", *(f"- {as_markdown_text(i)}" for i in items)]
                if items
                else []
            )
        return "\n".join(lines) + "\n"


def expected_values(item: Input) -> str:
    if item.categories is not None:
        return ", ".join(item.categories) or "a category"
    if item.usual is None:
        return "yes or no" if item.is_boolean else "a number"
    return f"usually {item.usual[0]:g} to {item.usual[2]:g} {item.unit or ''}".rstrip()


def as_markdown_text(text: str) -> str:
    """Users' names stay text in Markdown."""
    return re.sub(r"([\\`*<\[])", r"\\\1", text)
