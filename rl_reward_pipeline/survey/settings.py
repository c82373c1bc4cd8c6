"""The `repositories` list and the `[survey]` section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from rl_reward_pipeline.core.settings import ProjectPath, Settings

Feature = Literal[
    "Step-level rewards",
    "Multi-agent support",
    "Tool-use integration",
    "Outcome-only training",
    "Exploration incentives",
]

_URL = re.compile(r"(?:https?|ssh|git|file)://\S+|[\w.][\w.-]*@\w[\w.-]*:\S+", re.IGNORECASE)
_USER_INFO = re.compile(r"(?<=://)\S*@")
_NAME = r"^\w[\w.-]{0,99}$"


def public_url(url: str) -> str:
    """The URL without the parts that can hold a token."""
    return re.sub(r"[?#].*", "", _USER_INFO.sub("", url))


class Repository(Settings):
    """One repository: a string, or a table with `url` or `path`."""

    url: str | None = Field(None, repr=False, description="A git URL.")
    path: ProjectPath | None = Field(None, description="A checkout, a bare repository or a folder.")
    ref: str | None = Field(
        None, pattern=r"^\w[\w./+@-]*$", description="A branch, tag or full commit id."
    )
    name: str = Field("", description="Its column title. By default the last part of its address.")

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {
                "url" if re.search(r"://|^[^/]*@[^/]*:|^[^/]*:[^/]*@", given) else "path": given
            }
        return given

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if (self.url is None) == (self.path is None):
            raise ValueError("give either url or path")
        if self.url is not None and not _URL.fullmatch(self.url):
            raise ValueError("a url starts with https://, http://, ssh://, git://, file:// or git@")
        if self.name and not re.match(_NAME, self.name):
            raise ValueError("a name is up to 100 letters, digits, dots, dashes and underscores")
        return self

    @property
    def address(self) -> str:
        """Where it is, safe to print and store."""
        return public_url(self.url) if self.url else str(self.path)

    def _own_name(self) -> str:
        address = str(self.path.resolve()) if self.path else self.address
        last = re.split(r"[/:]", address.rstrip("/").removesuffix("/.git"))[-1]
        return re.sub(r"[^\w.-]+", "-", last.removesuffix(".git")).lstrip(".-")[:90] or "repository"


def named(repositories: tuple[Repository, ...]) -> tuple[Repository, ...]:
    """Each with a name of its own: a second `trl` becomes `trl-2`."""
    given = [repository.name.lower() for repository in repositories if repository.name]
    if repeated := sorted({name for name in given if given.count(name) > 1}):
        raise ValueError(f"two repositories have the name {repeated[0]}; rename one")
    taken, result = set(given), []
    for repository in repositories:
        name = repository.name
        if not name:
            name = base = repository._own_name()
            copies = 1
            while name.lower() in taken:
                copies += 1
                name = f"{base}-{copies}"
            taken.add(name.lower())
        result.append(repository.model_copy(update={"name": name}))
    return tuple(result)


Repositories = Annotated[tuple[Repository, ...], AfterValidator(named)]

DEFAULT_REPOSITORIES: tuple[Repository, ...] = tuple(
    Repository.model_construct(url=f"https://github.com/{owner}/{name}.git", name=name)
    for owner, name in (
        ("PRIME-RL", "PRIME"),
        ("OpenPipe", "ART"),
        ("pettingllms-ai", "PettingLLMs"),
        ("RLE-Foundation", "RLeXplore"),
        ("AgentR1", "Agent-R1"),
    )
)


class Target(Settings):
    """A part of your system that the survey finds code for."""

    name: str = Field(min_length=1, description="The file or table to improve.")
    goal: str = Field("", description="What it should gain.")
    features: tuple[Feature, ...] = Field(min_length=1, description="The rows that serve it.")
    keywords: tuple[str, ...] = Field((), description="Words that mark a fitting function.")


DEFAULT_TARGETS = (
    Target.model_construct(
        name="jr_step_rewards",
        goal="step rewards in place of pass or fail",
        features=("Step-level rewards",),
        keywords=("implicit", "process", "reward", "score"),
    ),
    Target.model_construct(
        name="magrpo_tracker.py",
        goal="credit for each agent",
        features=("Multi-agent support", "Outcome-only training"),
        keywords=("agent", "group", "advantage", "grpo", "rloo"),
    ),
    Target.model_construct(
        name="jr_momentum_learner.py",
        goal="exploration incentives",
        features=("Exploration incentives",),
        keywords=("rnd", "icm", "intrinsic", "novelty"),
    ),
    Target.model_construct(
        name="task_executor.py",
        goal="step-aware retry",
        features=("Tool-use integration",),
        keywords=("retry", "step", "tool", "env"),
    ),
)


class Environment(Settings):
    """What the repositories would have to run in."""

    python: str = Field("3.12", pattern=r"^\d+\.\d+(\.\d+)?$", description="Your Python version.")
    gpus: int = Field(1, ge=0, description="How many GPUs you have.")
    gpu_memory_gb: float = Field(80, gt=0, description="The memory of each.")
    freeze: ProjectPath | None = Field(None, description="The output of `pip freeze`.")


class SurveySettings(Settings):
    mirrors: dict[str, ProjectPath] = Field(
        {}, description="For a URL, or the start of some, the local folder to read in its place."
    )
    environment: Environment = Field(default_factory=Environment)
    targets: tuple[Target, ...] = Field(DEFAULT_TARGETS, min_length=1)
    rules: tuple[ProjectPath, ...] = Field((), description="Files of your own rules and notes.")
    index_url: str | None = Field(
        None,
        pattern=r"^(https?://\S+)?$",
        repr=False,
        description="The package index to follow pins through. By default pip's; empty for none.",
    )
    connect_seconds: float = Field(5, gt=0, description="The wait for a server's first answer.")
    clone_seconds: float = Field(300, gt=0, description="The time limit of one clone.")
    max_megabytes: float = Field(1000, gt=0, description="A larger repository is refused.")
    max_files: int = Field(50_000, gt=0, description="So is one with more files.")
    max_source_megabytes: float = Field(100, gt=0, description="Or with more text to read.")
    max_file_kilobytes: int = Field(4000, gt=0, description="A larger source file is skipped.")
