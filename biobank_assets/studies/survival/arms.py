"""A `survival` study's arms, as blocks of a cohort's columns."""

from collections.abc import Callable, Iterable, Sequence

from biobank_assets.cohort import Cohort
from biobank_assets.engine.fingerprints import digest
from biobank_assets.errors import BiobankError
from biobank_assets.studies.survival.settings import WHOLE_PANEL, Signatures, SurvivalStudy
from biobank_assets.survival.plan import Arm, Comparison
from biobank_assets.survival.width import refuse_too_wide

COVARIATES = "covariates"


class Arms:
    """Each is compared with the first, and a signature also with its whole panel."""

    def __init__(
        self,
        cohort: Cohort,
        study: SurvivalStudy,
        covariates: Sequence[str],
        notice: Callable[[str], None],
    ) -> None:
        self._cohort, self._covariates, self._notice = cohort, covariates, notice
        self.blocks: dict[str, list[str]] = {}
        """The columns of each block but the covariates."""
        named = study.named_arms
        self.arms = [Arm(arm=a, blocks=(COVARIATES, *self._split(n))) for a, n in named.items()]
        chosen = []
        if study.signatures:
            chosen = self._add_signatures(study.signatures, next(iter(named.values())))
        self.comparisons = [Comparison(arm=arm, baseline=self.arms[0]) for arm in self.arms[1:]]
        self.comparisons += [pair for pair in chosen if pair.baseline != self.arms[0]]

    def _add_signatures(self, wanted: Signatures, baseline: Sequence[str]) -> list[Comparison]:
        """A signature adds to the baseline, or stands in for the panel if that has all of it."""
        panel, kept = (set(self._cohort.locate(names)) for names in (wanted.panel, baseline))
        if panel - set(self._covariates) <= kept:
            kept -= panel
        of_panel = self._split(wanted.panel, besides=kept)
        blocks = (COVARIATES, *self._split(baseline, besides=panel - kept), *of_panel)
        whole = next((arm for arm in self.arms if set(arm.blocks) == set(blocks)), None)
        if whole is None:
            self.arms.append(whole := Arm(arm=WHOLE_PANEL, blocks=blocks))
        sizes = self._possible(wanted.sizes, sum(len(self.blocks[block]) for block in of_panel))
        signatures = [
            Arm(arm=f"signature_{size}", blocks=whole.blocks, size=size, panel=of_panel)
            for size in sizes
        ]
        self.arms += signatures
        return [Comparison(arm=arm, baseline=whole) for arm in signatures]

    def _possible(self, sizes: Iterable[int], analytes: int) -> list[int]:
        wanted, few = sorted(set(sizes)), f"The panel has {analytes:,} analytes to choose from"
        if wanted[0] > analytes:
            raise BiobankError(f"{few}, too few for any signature. Lower `signatures.sizes`.")
        if wanted[-1] > analytes:
            self._notice(f"{few}, so the larger signatures are left out.")
        return [size for size in wanted if size <= analytes]

    def _split(self, names: Sequence[str], besides: Iterable[str] = ()) -> tuple[str, ...]:
        """Into a block a modality, each with its own penalty. Equal blocks share a name."""
        cohort, taken = self._cohort, {*self._covariates, *besides}
        parts: dict[str | None, list[str]] = {}
        for column, modality in cohort.locate(names).items():
            if column not in taken:
                is_plain = modality is None or cohort.columns[modality] == [modality]
                name = column if is_plain else f"{modality}.{column}"
                parts.setdefault(modality, []).append(name)
        blocks = {f"{modality} ({digest(own)[:8]})": own for modality, own in parts.items()}
        for modality, own in parts.items():
            refuse_too_wide(str(modality), len(cohort), len(own))
        self.blocks |= blocks
        return tuple(blocks)
