"""Results that are plain JSON data, and show themselves well in a notebook."""

from html import escape
from typing import Any, Generic, TypeVar, cast

Content = TypeVar("Content")


class Result(dict[str, Any], Generic[Content]):
    """The JSON that a command prints, read by subscript. A subclass adds `to_frame` and `plot`."""

    @property
    def content(self) -> Content:
        """The same data, under the type that names its keys."""
        return cast(Content, self)

    def _repr_html_(self) -> str:
        return html_summary(self)


def html_summary(result: Any) -> str:
    """A result's one-line repr above its table. All text is escaped."""
    return f"<p>{escape(repr(result))}</p>{result.to_frame().to_html(escape=True)}"
