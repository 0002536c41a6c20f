"""The browser rows' yardstick: a Dash app whose slider redraws stored figures, computing nothing.

`FIGURES` names a JSON file of figures, each with its size on screen.
"""

import json
import os
import socket
from pathlib import Path

import waitress
from dash import Dash, Input, Output, dcc, html

stored = json.loads(Path(os.environ["FIGURES"]).read_text())
graphs = [dcc.Graph(id=f"graph-{i}", style=each["size"]) for i, each in enumerate(stored)]
slider = dcc.Slider(0, 1000, 1, value=0, marks=None, updatemode="drag", id="slider")
app = Dash(__name__, update_title=None)
app.layout = html.Div(
    [
        html.Div(slider, **{"data-param": "step"}),
        html.Div(graphs, className="main", style={"display": "flex"}),
    ]
)


@app.callback([Output(graph, "figure") for graph in graphs], Input("slider", "value"))
def draw(step: int) -> list[dict]:
    # The revision makes Plotly redraw, as it would for new numbers.
    return [{"data": f["data"], "layout": f["layout"] | {"datarevision": step}} for f in stored]


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    waitress.serve(app.server, sockets=[listener], _quiet=True)
