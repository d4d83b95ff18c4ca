from app.web.routing import make_router

router = make_router("Plots", "/v1")
