"""The options that commands share, and opening the project that they describe."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from askless.cli.cluster import Cluster
from askless.cli.output import progress_bar
from askless.data.reading import Reading
from askless.errors import InputError, ProjectError
from askless.project import beside
from askless.shares import parse_share

if TYPE_CHECKING:
    from askless.data.sheet import Sheet
    from askless.labeler import Labeler
    from askless.log.premise import Exact

Output = Annotated[Path | None, Parameter(alias="-o")]
Json = Annotated[bool, Parameter(help="Print one JSON object.")]
Repeated = Annotated[list[str], Parameter(show_default=False)]
Project = Annotated[
    Path | None, Parameter(help="The file that holds the answers. The default is FILE.askless.")
]


DataFile = Annotated[
    Path,
    Parameter(
        help="CSV, TSV, xlsx, JSON, Parquet, RIS, plain text, or a folder of Parquet files, images "
        "or texts. It is never changed."
    ),
]


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class FileOptions(Reading):
    """The options of every command that reads data. A project remembers them."""


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class ReadingOptions(Cluster, Reading):
    """How a file is read, which a project remembers, and by which workers, which it does not."""

    def __post_init__(self) -> None:
        Reading.__post_init__(self)
        Cluster.__post_init__(self)

    @property
    def said(self) -> dict[str, Any]:
        return {name: x for name, x in super().said.items() if not hasattr(Cluster, name)}


@dataclass(frozen=True, kw_only=True)
class Learning:
    """What to promise, and which columns to learn from."""

    max_error: str | None = None
    """The share of labels that may be wrong, like 5% or 0.05. The default is 5%, or a quarter of
    the share of rows outside the largest class if that is smaller."""
    confidence: str | None = None
    """The chance that the promise is true. The default is 95%."""
    min_recall: Repeated = field(default_factory=list)
    """Find this share of a class, like include=95%. May be repeated, and none removes it. The error
    is then limited only if --max-error is given too."""
    abstain: Annotated[bool | None, Parameter(negative="--no-abstain")] = None
    """Certify as many rows as --max-answers allows, 1,000 by default, and leave the rest unsure."""
    max_answers: int | None = None
    """Stop after this many answers in all, spent to make the bound as low as it can be."""
    classes: Repeated = field(default_factory=list)
    """Classes known beforehand, like ham,spam. More can be added while answering."""
    use: Repeated = field(default_factory=list)
    """Learn from this column after all. COLUMN=text, COLUMN=number or COLUMN=category also says
    what it holds. May be repeated."""
    ignore: Repeated = field(default_factory=list)
    """Do not learn from this column. May be repeated."""
    encoder: str | None = None
    """The model that reads text or images: auto, which is the default, english, multilingual,
    none, a Hugging Face name, or a folder."""

    def __post_init__(self) -> None:
        # Before the data is read, and under the names that the user typed.
        for name, share in (("--max-error", self.max_error), ("--confidence", self.confidence)):
            if share is not None:
                parse_share(share, name)
        if self.confidence is not None and parse_share(self.confidence, "--confidence") < 0.5:
            raise InputError(
                f"--confidence {self.confidence} would make the promise likelier false than true. "
                "Give 50% or more. The share of wrong labels is --max-error."
            )
        if self.max_answers is not None and self.max_answers < 1:
            raise InputError(f"--max-answers is {self.max_answers}. Give 1 or more.")
        self.sought()

    def sought(self) -> dict[str, str] | None:
        """Return the share to find of each class, or None if --min-recall was not given."""
        sought = {}
        for option in self.min_recall if self.min_recall != ["none"] else ():
            name, _, share = option.rpartition("=")
            if not name.strip():
                raise InputError(
                    f"--min-recall is {option!r}. Give a class and a share, like include=95%."
                )
            parse_share(share, "--min-recall")
            sought[name.strip()] = share
        return sought if self.min_recall else None

    def named_classes(self) -> list[str]:
        lists = csv.reader((" ".join(x.splitlines()) for x in self.classes), skipinitialspace=True)
        return [name for names in lists for name in names]

    def roles(self, sheet: "Sheet") -> dict[str, str]:
        """Return the role that `use` wishes for each column, or "" where any will do."""
        roles: dict[str, str] = {}
        for option in self.use:
            name, equals, role = option.rpartition("=")
            has_role = equals and option not in sheet.table.column_names
            roles |= {name: role.strip().lower()} if has_role else {option: ""}
        return roles


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Setup(Learning):
    """The options of the commands that may start a project, which then remembers them."""

    project: Project = None
    id_column: Annotated[str | None, Parameter(name="--id")] = None
    """The column by which answers follow their rows when FILE is edited. Otherwise they go by
    the whole row."""
    taught_by: Annotated[Path | None, Parameter(name="--from")] = None
    """Another project, whose answers teach this new one."""
    labelled: str | None = None
    """A column of labels that you already have, blank where unknown."""
    seed: int | None = None
    """The seed of a new project. The default is a random one."""

    def arguments(self, sheet: "Sheet") -> dict[str, Any]:
        """Return these options as a `Labeler` takes them."""
        return {
            "classes": self.named_classes(),
            "max_error": self.max_error,
            "confidence": self.confidence,
            "min_recall": self.sought(),
            "abstain": self.abstain,
            "answers": self.labelled,
            "use": self.roles(sheet),
            "ignore": self.ignore,
            "encoder": self.encoder,
            "id_column": self.id_column,
            "taught_by": self.taught_by and project_of(self.taught_by),
            "random_state": self.seed,
        }


@Parameter(name="*", group="Predictions and comparisons")
@dataclass(frozen=True, kw_only=True)
class Aids:
    """What there is to go on beside the expert's labels."""

    predictions: str | None = None
    """A column of labels made elsewhere, to correct and certify. The expert never sees it."""
    scores: str | None = None
    """A column of numbers that are higher where --predictions are surer."""
    compare: Annotated[bool | None, Parameter(negative="--no-compare")] = None
    """With two classes, also ask which of two rows leans further toward one, where that pays."""
    compare_cost: float | None = None
    """The cost of a comparison, where a label costs 1. The default is 0.25, or 1 with --exact."""
    positive: str | None = None
    """The class toward which rows are compared."""

    def __post_init__(self) -> None:
        if self.scores is not None and self.predictions is None:
            raise InputError(
                "--scores says how sure predictions are, so add --predictions COLUMN. To answer "
                "comparisons from a column in `askless simulate`, the option is --score."
            )

    def arguments(self, exact: "Exact | None" = None) -> dict[str, Any]:
        """Return these options as a `Labeler` takes them. Exact mode has taken its own."""
        given = {"predictions": self.predictions, "scores": self.scores, "exact": exact}
        if exact is not None:
            return given
        if self.positive is not None and not self.compare and self.compare_cost is None:
            raise InputError("--positive is for comparisons. Add --compare, or --exact.")
        return given | {x: getattr(self, x) for x in ("compare", "compare_cost", "positive")}


@Parameter(name="*", group="Exact mode")
@dataclass(frozen=True, kw_only=True)
class Proving:
    """The options of exact mode."""

    exact: bool = False
    """Prove every label, where a linear rule in the numeric columns parts two classes."""
    method: str | None = None
    """greedy, the default, or rounds."""
    labels_only: bool = False
    """Ask no comparisons."""
    noise: str | None = None
    """The share of answers that are wrong at random, like 10%. Nothing is then proved."""
    no_spot_check: bool = False
    """Trust that the rule is linear. There is then no certificate."""

    def __post_init__(self) -> None:
        given = [name for name, x in vars(self).items() if x is not None and x is not False]
        if given and not self.exact:
            raise InputError(f"--{given[0].replace('_', '-')} is for exact mode. Add --exact.")

    def settings(self, aids: Aids) -> "Exact | None":
        """Return these options as a `Labeler` takes them."""
        from askless.log.premise import Exact

        if not self.exact:
            return None
        cost = 1 if aids.compare_cost is None else aids.compare_cost
        is_noisy = self.noise not in (None, "0", "0%")
        return Exact(
            method=self.method or "greedy",
            compare_cost=None if self.labels_only or aids.compare is False else cost,
            positive=aids.positive,
            noise=float(parse_share(str(self.noise), "--noise")) if is_noisy else 0,
            spot_check=not self.no_spot_check,
        )


@dataclass(frozen=True)
class Work:
    """A data file, open with its project."""

    file: Path
    project: Path
    sheet: "Sheet"
    labeler: "Labeler"
    cluster: Cluster = field(default_factory=Cluster)


def read(file: Path, reading: Reading | None, project: Path | None = None) -> "Sheet":
    """Read a file with these options, and with those that its project remembers."""
    from askless.data import files
    from askless.project.opening import remembered

    said = Reading(**reading.said) if reading else Reading()
    said = said.over(remembered(project)) if project else said
    with progress_bar("Reading the file"):
        return files.read(file, said, by_partition=Cluster.among(reading).is_wanted)


def own_project(file: Path) -> Path:
    from askless.data import files

    return beside(files.with_name(file))


def project_of(file: Path) -> Path:
    """Return the project that a name stands for: a data file's own, or else the file itself."""
    from askless.data import files

    return own_project(file) if files.is_data(file) else file


@contextmanager
def start(file: Path, setup: Setup, reading: Reading | None, **arguments: Any) -> Iterator[Work]:
    """Open a file's project, making it if need be. A progress bar shows until the context ends."""
    project = setup.project or own_project(file)
    sheet = read(file, reading, project)
    with _open(file, project, sheet, reading, **arguments, **setup.arguments(sheet)) as work:
        if setup.max_answers is not None:
            _limit(work.labeler, setup.max_answers)
        yield work


def _limit(labeler: "Labeler", n_answers: int) -> None:
    """Store a budget in the project, where later commands find it."""
    log = labeler.job().log
    if n_answers > log.n_told and n_answers != log.target.max_answers:
        labeler.finish_in(n_answers - log.n_told)
    elif n_answers != log.target.max_answers:
        raise InputError(f"There are {log.n_told:,} answers already. Give a higher --max-answers.")


@contextmanager
def resume(
    file: Path, project: Path | None, reading: Reading | None, **arguments: Any
) -> Iterator[Work]:
    """Like `start`, for a project that must exist."""
    project = project or own_project(file)
    sheet = read(file, reading, project)
    if not project.exists():
        raise ProjectError(no_project(project))
    with _open(file, project, sheet, reading, **arguments) as work:
        yield work


def destination(
    output: Path, file: Path, project: Path | None, rows: "Sheet | None" = None
) -> Path:
    """Return `output`, if a table can be written there without harm to the data or the project."""
    from askless.data import export

    export.check_apart(output, {"the project": project or own_project(file)})
    export.check_destination(output, source=file, rows=rows)
    return output


def no_project(project: Path) -> str:
    return (
        f"There is no project {str(project)!r} yet. Start one with `askless label` or "
        "`askless ask`, or say where it is with --project PATH."
    )


@contextmanager
def _open(
    file: Path, project: Path, sheet: "Sheet", reading: Reading | None, **arguments: Any
) -> Iterator[Work]:
    from askless.labeler import Labeler

    cluster = Cluster.among(reading)
    with progress_bar("Preparing the rows") as on_progress:
        labeler = Labeler(
            cluster.pool(sheet), project=project, on_progress=on_progress, **arguments
        )
        yield Work(file, project, sheet, labeler, cluster)
