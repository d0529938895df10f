"""Tables and charts as element trees, in which text can never become markup."""

import math
from collections.abc import Callable, Iterable, Sequence
from xml.etree.ElementTree import Element

_WIDTH, _HEIGHT, _LEFT, _BOTTOM, _PAD = 320, 200, 52, 36, 12


def tag(name: str, *children: Element | str, **attributes: object) -> Element:
    """An attribute's underscores become hyphens, and one at its end is dropped, as in `class_`."""
    element = Element(
        name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    )
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + child
        else:
            element.text = (element.text or "") + child
    return element


def table(header: Sequence[str], rows: Iterable[Sequence[Element | str]]) -> Element:
    head = tag("tr", *(tag("th", title) for title in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll")


def _ticks(values: Sequence[float]) -> list[float]:
    """About five round numbers that enclose `values`."""
    low, high = min(values), max(values)
    rough = max(high - low, 0.02 * abs(high), 0.02) / 4
    decade = 10 ** math.floor(math.log10(rough))
    step = min(each * decade for each in (1, 2, 5, 10) if each * decade >= rough)
    first = math.floor(low / step)
    return [number * step for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _short(value: float) -> str:
    size, suffix = next((each for each in ((1e6, "M"), (1e3, "k")) if abs(value) >= each[0]), (1, ""))
    return f"{value / size:.4g}{suffix}"


def line_chart(
    title: str, x_title: str, xs: Sequence[float], ys: Sequence[float], label: Callable[[float], str] = _short
) -> Element:
    x_ticks, y_ticks = _ticks([0, *xs]), _ticks(ys)

    def across(x: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - 2 * _PAD) * x / x_ticks[-1], 1)

    def down(y: float) -> float:
        return round(_PAD + (_HEIGHT - _BOTTOM - _PAD) * (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0]), 1)

    chart = tag("svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
    for y in y_ticks:
        chart.append(tag("line", x1=_LEFT, x2=across(x_ticks[-1]), y1=down(y), y2=down(y)))
        chart.append(tag("text", label(y), x=_LEFT - 6, y=down(y) + 4, text_anchor="end"))
    for x in x_ticks:
        chart.append(tag("text", _short(x), x=across(x), y=_HEIGHT - _BOTTOM + 16, text_anchor="middle"))
    chart.append(tag("text", x_title, x=across(x_ticks[-1] / 2), y=_HEIGHT - 4, text_anchor="middle"))
    points = [(across(x), down(y)) for x, y in zip(xs, ys, strict=True)]
    chart.append(tag("polyline", points=" ".join(f"{x},{y}" for x, y in points)))
    chart.extend(tag("circle", cx=x, cy=y, r=2.5) for x, y in points)
    return tag("figure", tag("figcaption", title), chart)
