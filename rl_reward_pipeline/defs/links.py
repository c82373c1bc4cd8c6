"""Links from Dagster's UI to the viewer that `rl-reward ui` serves beside it."""

import re

import dagster as dg

from rl_reward_pipeline.defs.ui_record import last_ui
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.reports.addresses import address
from rl_reward_pipeline.reports.score_report import PAGE, SUMMARY

# A bracket in a user's text is escaped, and an address with a scheme leads somewhere already.
_RELATIVE_LINK = re.compile(r"(?<!\\)\]\((?![a-z]+:)([^()\s#]*)(#[^()\s]*)?\)")


def viewer_link(config: Config, view: str = "overview", **query: object) -> dg.UrlMetadataValue:
    return dg.MetadataValue.url(last_ui(config).viewer_url + address(view, **query))


def document_link(config: Config, name: str) -> dg.UrlMetadataValue:
    return dg.MetadataValue.url(last_ui(config).viewer_url + _page(name))


def preview(config: Config, name: str, text: str) -> dg.MarkdownMetadataValue:
    """Dagster would take a relative link for the name of an asset."""
    root = last_ui(config).viewer_url
    return dg.MetadataValue.md(
        _RELATIVE_LINK.sub(lambda to: f"]({root}{_page(to[1] or name)}{to[2] or ''})", text)
    )


def _page(name: str) -> str:
    return "" if name in (PAGE, SUMMARY) else re.sub(r"\.md$", ".html", name)
