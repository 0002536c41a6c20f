"""Builds the Dash app."""

import dash

# Loaded by one request, it would be found half made by Dash's encoder in another.
import pandas  # noqa: F401

# Loaded by the first one-step check, it would hold up every slider meanwhile.
import scipy.stats  # noqa: F401
from dash import Dash, Input, html

from gpssm_core.checks import InputError
from gpssm_ui.exports.routes import exports
from gpssm_ui.framework.rendering import templates
from gpssm_ui.paths import ASSETS_FOLDER, PAGES_FOLDER
from gpssm_ui.server.backends.choice import redis_url
from gpssm_ui.server.cache.memory import use_one_heap
from gpssm_ui.server.interpreter import prepare_for_threads
from gpssm_ui.server.jobs.manager import SharedJobs, ThreadManager
from gpssm_ui.server.routes.callbacks import register_callbacks, stores
from gpssm_ui.server.routes.opening import Explorer
from gpssm_ui.server.routes.origin import refuse_other_sites
from gpssm_ui.server.routes.panel import answering
from gpssm_ui.server.routes.qr_code import sharing
from gpssm_ui.server.routes.static import PLOTLY_SCRIPT, configure_server
from gpssm_ui.views.data.routes import files, refuse

NAVIGATION = {
    "equilibrium": "Equilibrium",
    "trajectories": "Trajectories",
    "stability": "Stability",
    "data": "Your data",
    "source": "Source terms",
}


def create_app() -> Dash:
    """Dash keeps pages and callbacks in globals, so call this once per process."""
    use_one_heap()
    app = Explorer(
        "gpssm_ui",
        title="GP-SSM Explorer",
        update_title=None,
        use_pages=True,
        pages_folder=str(PAGES_FOLDER),
        assets_folder=str(ASSETS_FOLDER),
        include_pages_meta=False,
        suppress_callback_exceptions=True,
        prevent_initial_callbacks=True,
        background_callback_manager=_job_manager(),
        # Edits rewrite the URL behind the router's back, so each navigation must wake it.
        routing_callback_inputs={"visit": Input("visit", "data")},
    )
    # With its time of change the browser keeps it. Otherwise each edit of the URL fetches it.
    icon = f"assets/icon.svg?m={(ASSETS_FOLDER / 'icon.svg').stat().st_mtime}"
    app.index_string = templates.get_template("index.html").render(
        root=app.config.requests_pathname_prefix,
        plotly=PLOTLY_SCRIPT,
        icon=icon,
        navigation=NAVIGATION,
    )
    app.layout = html.Div([*stores(), dash.page_container])
    register_callbacks(app)
    configure_server(app.server, app.config.routes_pathname_prefix)
    refuse_other_sites(app.server, has_prefix=app.config.requests_pathname_prefix != "/")
    for routes in (answering, files, exports, sharing):
        app.server.register_blueprint(routes, url_prefix=app.config.routes_pathname_prefix)
    app.server.register_error_handler(InputError, refuse)
    prepare_for_threads()
    return app


def _job_manager() -> SharedJobs:
    if redis_url():
        # Celery is an optional dependency.
        from gpssm_ui.server.jobs.cluster import ClusterManager

        return ClusterManager()
    return ThreadManager()
