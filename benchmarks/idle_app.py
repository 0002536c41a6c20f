"""The browser rows' yardstick: a Dash app with a slider and a graph, that computes nothing."""

import socket

import waitress
from dash import Dash, Input, Output, dcc, html

app = Dash(__name__, update_title=None)
slider = dcc.Slider(0, 1000, 1, value=0, marks=None, updatemode="drag", id="slider")
app.layout = html.Div([html.Div(slider, **{"data-param": "step"}), dcc.Graph(id="graph")])


@app.callback(Output("graph", "figure"), Input("slider", "value"))
def draw(step: int) -> dict:
    return {"data": [{"type": "scatter", "x": [0, 1, 2], "y": [0, step, 1]}]}


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    waitress.serve(app.server, sockets=[listener], _quiet=True)
