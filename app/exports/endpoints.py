from app.web.routing import make_router

router = make_router("Exports", "/v1/models")
