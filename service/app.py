"""The app: its routes, its page, and what every request passes through."""

from importlib import metadata

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from service import errors, page
from service.context import Context
from service.departure import Departure
from service.guard import Access, Guard
from service.observability import Metrics, Observer
from service.proxy import Forwarded
from service.routes import detection, iiif_search, images, search, spotting, status


def create_app(context: Context, access: Access) -> FastAPI:
    # FastAPI's own /docs would run a script from the internet beside the user's photos.
    app: FastAPI = FastAPIOffline(
        title="Textuality",
        version=metadata.version("textuality"),
        redoc_url=None,
        responses=errors.RESPONSES,
    )
    app.state.context, app.state.metrics = context, Metrics()
    for routes in (search, detection, spotting, iiif_search, images, status):
        app.include_router(routes.router)
    page.install(app)
    errors.install(app)
    # The last is the first that a request meets.
    app.add_middleware(Departure)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Forwarded)
    app.add_middleware(Observer, metrics=app.state.metrics)
    return app
