"""`rl-reward status`."""

from typing import TYPE_CHECKING

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption
from rl_reward_pipeline.cli.terminal import print_json
from rl_reward_pipeline.core.plain_text import counted, printable

if TYPE_CHECKING:
    from rl_reward_pipeline.pipeline.status import LastRun, Status

_SHOWN_REJECTIONS = 200


def status(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Show what is stored, what is stale, how the last run ended, and what was rejected."""
    from rl_reward_pipeline.pipeline import status as stage
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.project import Project

    with Project(load_config(config)) as project:
        found = stage.status(project)
    if as_json:
        print_json(found)
        return
    for title, text in _lines(found):
        print(f"{title:<10}{printable(text)}")


def _lines(found: "Status") -> list[tuple[str, str]]:
    stored = f"{counted(found.trajectories, 'run')} of {counted(found.tasks, 'task')}"
    lines = [("Stored", f"{stored}, {counted(found.steps, 'step')}")]
    if found.labels:
        lines.append(("Outcomes", ", ".join(f"{n:,} {name}" for name, n in found.labels.items())))
    unread = counted(len(found.unread_files), "file")
    stale = f"{counted(found.stale, 'run')} to score, {unread} to read"
    results = ", ".join(name.replace("_", " ") for name in found.stale_results)
    settled = f"to write again: {results}" if results else "nothing"
    lines.append(("Stale", stale if found.stale or found.unread_files else settled))
    if found.incomplete:
        lines.append(("Waiting", f"a scorer failed on {counted(found.incomplete, 'run')}"))
    lines += [("Model", f"{one.scorer} {one.version}: {one.summary}") for one in found.models]
    lines.append(("Last run", _last_run(found.last_run)))
    for account in found.sources:
        first, *others = account.lines()
        lines += [("Source", first), *(("", line.strip()) for line in others)]
        lines += [("Warning", warning) for warning in account.warnings]
    lines += [("Unreached", cause) for cause in found.unreachable]
    lines.append(("Rejected", counted(found.rejected, "record")))
    lines += [("", str(one)) for one in found.rejections[:_SHOWN_REJECTIONS]]
    if found.rejected > _SHOWN_REJECTIONS:
        lines.append(("", "and more; --json lists them all"))
    return lines


def _last_run(last: "LastRun | None") -> str:
    if last is None:
        return "none yet; start one with rl-reward run"
    when = f"{last.at:%Y-%m-%d %H:%M} UTC"
    if last.ending == "unfinished":
        return f"{last.job} started at {when}, and is still running or was interrupted"
    return f"{last.job} {last.ending} at {when}" + (f": {last.error}" if last.error else "")
