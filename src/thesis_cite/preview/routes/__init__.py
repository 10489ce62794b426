"""The API, one module a topic. `docs/preview.md` says how to read its OpenAPI description."""
