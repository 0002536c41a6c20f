"""The file's raw lines, each with what the reader took it for."""

from gpssm_ui.framework.content import Content, Table
from gpssm_ui.framework.view import View
from gpssm_ui.model.data_columns import table_of

ADVICE = (
    "If a line was mistaken, set the header line under “How the file is read”. The missing value "
    "and the time's step, unit and direction are there too."
)


def lines_panel(view: View) -> Content:
    excerpt = table_of(view).excerpt
    found = {role: line for line, role, _ in reversed(excerpt)}
    places = [
        f"{words} line {found[role]:,}"
        for role, words in (("names", "names in"), ("units", "units in"), ("data", "data from"))
        if role in found
    ]
    verdict = f"{', '.join(places).capitalize()}." if places else "No table was found."
    return Content(verdict, table=raw_lines(view), caption=ADVICE * ("header" in view))


def raw_lines(view: View) -> Table:
    rows, last = [], 0
    for line, role, text in table_of(view).excerpt:
        if line > last + 2:  # A single line that is passed over is mostly empty.
            rows.append(["⋮", "", ""])
        rows.append([f"{line:,}", role, text.replace("\t", " ⇥ ")])
        last = line
    return Table(["Line", "Taken as", "Text"], rows)
