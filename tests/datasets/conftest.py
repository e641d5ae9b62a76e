from tests.server import cache, server  # noqa: F401
