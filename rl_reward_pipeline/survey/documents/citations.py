"""Where a citation leads: to the repository's host, or to a page of its cited lines."""

from urllib.parse import quote, urlsplit

from rl_reward_pipeline.core.plain_text import heading_anchor, printable
from rl_reward_pipeline.survey.findings import Checkout, Evidence, Excerpt

# By a word of the host's name: the paths of a commit and of a line. GitHub's serve all others.
_GITHUB = ("tree/{commit}", "blob/{commit}/{file}{as_source}#L{line}")
_GITEA = ("src/commit/{commit}", "src/commit/{commit}/{file}?display=source#L{line}")
_HOSTS = {
    "gitlab": ("-/tree/{commit}", "-/blob/{commit}/{file}{as_source}#L{line}"),
    "bitbucket": ("src/{commit}", "src/{commit}/{file}#lines-{line}"),
    "codeberg": _GITEA,
    "gitea": _GITEA,
    "forgejo": _GITEA,
}
_RENDERED = (".md", ".rst", ".ipynb")  # their pages have no lines unless asked for the source


def _paths(checkout: Checkout) -> tuple[str, str]:
    words = (urlsplit(checkout.web_url or "").hostname or "").split(".")
    return next((_HOSTS[word] for word in words if word in _HOSTS), _GITHUB)


def commit_url(checkout: Checkout) -> str:
    return f"{checkout.web_url}/{_paths(checkout)[0].format(commit=checkout.commit)}"


def hosted_url(place: Evidence | Excerpt, checkout: Checkout) -> str:
    as_source = "?plain=1" if place.file.lower().endswith(_RENDERED) else ""
    path = _paths(checkout)[1].format(
        commit=checkout.commit, file=quote(place.file), as_source=as_source, line=place.line
    )
    return f"{checkout.web_url}/{path}"


def cited_page(name: str) -> str:
    return f"cited/{name}.md"


def local_url(evidence: Evidence, name: str) -> str:
    heading = f"{printable(' '.join(evidence.file.split()))}, line {evidence.line}"
    return f"{quote(cited_page(name))}#{quote(heading_anchor(heading))}"
