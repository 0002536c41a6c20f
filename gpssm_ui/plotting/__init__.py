"""The pages' figures for a result that no page made, as Plotly takes them."""
