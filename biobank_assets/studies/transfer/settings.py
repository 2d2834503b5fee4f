"""The settings of a `transfer` study."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from biobank_assets.settings.base import Names, Settings, listed
from biobank_assets.settings.file import unless_set
from biobank_assets.settings.study import Endpoints, Study
from biobank_assets.studies.transfer.alignment.settings import Alignment, Analyses
from biobank_assets.studies.transfer.explaining.settings import Explaining
from biobank_assets.survival.ratios.settings import SubsampleSettings
from biobank_assets.survival.settings import ScanSettings

MethodName = Literal[
    "lightgbm", "lightgbm_by_sex", "ridge", "mlp", "transformer", "fedcoder", "clip", "cca", "auto"
]
LIGHTGBM_METHODS = ("lightgbm", "lightgbm_by_sex")

_FEWEST_EPOCHS = 5

Scale = Literal["auto", "log", "linear"]
Objective = Literal["mse", "r2"]


class Checks(Settings):
    """Indirect checks that a model carries over to its target."""

    leave_out: Names = ()
    """Inputs to predict from the others: learnt in the source, and scored in the target."""
    unseen: Names = ()
    """Modalities or columns of the target to predict from the imputed panel."""


class Recipe(Settings):
    """A method, with those of a study's settings that change what it learns."""

    method: str = "lightgbm"
    objective: Objective = "mse"
    alignment: Alignment = Alignment()

    @property
    def is_smoke(self) -> bool:
        """Whether a network is trained too briefly to have learnt anything."""
        has_epochs = self.method not in (*LIGHTGBM_METHODS, "ridge", "cca")
        return has_epochs and self.alignment.epochs in range(_FEWEST_EPOCHS)


class TransferStudy(Study, ScanSettings):
    """Learns a panel from inputs in one cohort, imputes it in another, and asks if that helps."""

    default_endpoints: ClassVar[Endpoints] = Endpoints(
        cap_years=10, exclude_days=180, min_events=80
    )

    validated_by = "accuracy"

    kind: Literal["transfer"]
    source: str = ""
    """The cohort in which the panel was measured."""
    model: str | None = unless_set(None)
    """In place of `source`: a file that `biobank export` wrote from another transfer study."""
    target: str
    """The cohort to impute it in. It may be the source, and it needs no outcomes."""
    inputs: Annotated[Names, Field(min_length=1)] = ()
    """Modalities or columns that both cohorts have. With `model`, needed only to choose among
    modalities that have the same columns, as is `panel`."""
    panel: Annotated[Names, Field(min_length=1)] = ()
    """Modalities or columns of the source to learn. None may be an input, a label or an outcome."""
    methods: Annotated[
        tuple[MethodName, ...],
        BeforeValidator(listed, json_schema_input_type=MethodName | list[MethodName]),
        Field(min_length=1),
    ] = ("lightgbm",)
    """The methods to compare. The first gives the table `imputed.<study>`."""
    train_releases: Names | None = None
    """The source's releases to train on, so that a new one is imputed without retraining. Default:
    all that have the panel and are not tested on."""
    test_releases: Names = ()
    """The source's releases that are kept out of training, to be scored against."""
    train_where: str | None = None
    """A SQL condition on who trains. Default: `where`, if the source is the target."""
    accept_shift: Names = ()
    """Columns or modalities whose difference between the cohorts is real, and not one of units."""
    scale: Scale = "auto"
    """The scale that analytes are modelled and scored on. `auto` logs those that are skewed."""
    objective: Objective = "mse"
    """The loss of `lightgbm_by_sex`. `r2` is `mse` over the variance, so the trees are alike."""
    subsample: SubsampleSettings = SubsampleSettings()
    """How the target's people were chosen for the assay, for corrected hazard ratios."""
    checks: Checks = Checks()
    learning_curves: bool = False
    """Refit the survival models on 10%, 25% and 50% of the training people."""
    alignment: Alignment = Alignment()
    analyses: Analyses = Analyses()
    explaining: Explaining = Explaining()

    @property
    def cohort_fields(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("target",) if self.model else ("source", "target")

    @property
    def column_fields(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("covariates",) if self.model else ("covariates", "inputs", "panel", "accept_shift")

    @property
    def model_file(self) -> str | None:
        return self.model

    @property
    def training_where(self) -> str | None:
        if self.model:
            return None
        return self.train_where or (self.where if self.source == self.target else None)

    def recipe(self, method: str) -> Recipe:
        if method == "lightgbm":
            return Recipe()
        if method == "lightgbm_by_sex":
            return Recipe(method=method, objective=self.objective)
        return Recipe(method=method, alignment=self.alignment)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.source) == bool(self.model):
            raise ValueError("give either `source`, a cohort, or `model`, an exported file")
        if self.source and not (self.inputs and self.panel):
            raise ValueError(f"`{'panel' if self.inputs else 'inputs'}` is missing")
        explains = self.explaining.genetics and "genetics" in self.explaining.model_fields_set
        of_source = {
            "checks.leave_out": self.checks.leave_out,
            "analyses": self.analyses != Analyses(),
            "explaining": explains or self.explaining.annotation,
        }
        if self.model and (asked := next((name for name in of_source if of_source[name]), None)):
            raise ValueError(f"`{asked}` needs the source cohort, so it cannot go with `model`")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if both := set(self.train_releases or ()) & set(self.test_releases):
            raise ValueError(f"release {min(both)} is in both train_releases and test_releases")
        if len(set(self.methods)) < len(self.methods):
            raise ValueError("a method is listed twice")
        return self
