"""The addresses of the views, alike in the report and the viewer."""

from urllib.parse import urlencode


def address(view: str, **query: object) -> str:
    """What follows the page's own address, such as `#runs?kind=loop`. None is left out."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"#{view}?{urlencode(given)}" if given else f"#{view}"
