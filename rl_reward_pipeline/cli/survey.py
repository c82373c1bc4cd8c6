"""`rl-reward survey`."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption, StrictOption
from rl_reward_pipeline.cli.terminal import (
    TerminalProgress,
    print_error,
    print_json,
    results_console,
)
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plain_text import printable

if TYPE_CHECKING:
    from rl_reward_pipeline.pipeline.config import Config
    from rl_reward_pipeline.survey.findings import Surveyed
    from rl_reward_pipeline.survey.settings import Repository


def survey(
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH_OR_URL]...", help="Without any, the configured repositories."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", metavar="DIR", help="Write the documents here.")
    ] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say what reward methods each repository's code has, with citations."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.survey.rows import survey_rows

    settings = load_config(config, required=not addresses)
    if output:
        _check_folder(output, settings)
    if addresses:
        findings = _survey_given(settings, _repositories(addresses), output)
    else:
        findings = _survey_configured(settings, output or settings.reports_dir)
    if as_json:
        for row in survey_rows(findings):
            print_json(row)
    elif findings:
        _print_matrix(findings)
    if strict and (failed := [each.name for each in findings if each.error]):
        print_error(f"--strict: could not survey {', '.join(failed)}.")
        raise typer.Exit(1)


def _check_folder(folder: Path, config: "Config") -> None:
    from rl_reward_pipeline.pipeline.outputs import check_output_folder
    from rl_reward_pipeline.reports.report_files import is_someone_elses
    from rl_reward_pipeline.survey.documents.writer import MATRIX, REPORT, ROADMAP, SCRIPT

    page = (folder / REPORT).with_suffix(".html")
    is_ours = page.is_file() and not is_someone_elses(page)
    check_output_folder(folder, () if is_ours else (REPORT, ROADMAP, MATRIX, SCRIPT), config)


def _repositories(addresses: list[str]) -> "tuple[Repository, ...]":
    from pydantic import ValidationError

    from rl_reward_pipeline.survey.settings import Repository, named

    repositories = []
    for number, address in enumerate(addresses, 1):
        try:
            repositories.append(Repository.model_validate(address))
        except ValidationError as error:  # the address itself may hold a token
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise UsageError(f"repository {number}: {cause}") from None
    return named(tuple(repositories))


def _survey_given(
    config: "Config", repositories: "Sequence[Repository]", output: Path | None
) -> "list[Surveyed]":
    from rl_reward_pipeline.pipeline.survey import Survey, write_report

    with TemporaryDirectory() as folder:
        given = Survey(config, TerminalProgress(), repositories, Path(folder))
        findings = given.refresh()
        if output:
            write_report(given, output, beside_score_report=False)
            given.progress.say(f"Wrote the documents to {output}.")
    return findings


def _survey_configured(config: "Config", output: Path) -> "list[Surveyed]":
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.pipeline.survey import Survey, write_report

    configured = Survey(config, TerminalProgress())
    if not config.repositories:
        configured.progress.say(
            f"{config.file} lists no repositories. Add some, or name them here."
        )
        return []
    findings = configured.refresh()
    has_scores = (output / "index.html").exists()
    with Project(config, configured.progress) as project:
        write_report(configured, output, project, beside_score_report=has_scores)
    configured.progress.say(f"Wrote the documents to {output}.")
    return findings


def _print_matrix(findings: "Sequence[Surveyed]") -> None:
    from rich.table import Table

    from rl_reward_pipeline.survey.findings import ROWS

    table = Table("Feature", box=None, pad_edge=False)
    columns = []
    for each in findings:
        table.add_column(each.name + " (stale)" * each.stale, overflow="fold")
        cells = ["not read"] * (len(ROWS) + 3)
        if (analysis := each.analysis) and (needs := each.dependencies):
            cells = [analysis.features[row].verdict for row in ROWS]
            cells += [needs.specifier(package) or "not stated" for package in ("python", "torch")]
            found = str(len(needs.conflicts) or "none found")
            cells.append(f"some not checked; {found}" if needs.not_checked else found)
        columns.append(cells)
    for row in zip((*ROWS, "Python", "torch", "Conflicts"), *columns, strict=True):
        table.add_row(*map(printable, row))
    results_console().print(table)
