"""DRF's policies for every endpoint: how a token is read, and that replies are JSON."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import AnonymousUser
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import authentication, exceptions
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from citysafe.models import Token


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Token] | None:
        """Accept “Token”, and also “Bearer”, which API browsers and generated clients send."""
        if request.headers.get("Authorization", "").lower().startswith("bearer "):
            self.keyword = "Bearer"
        return super().authenticate(request)

    def authenticate_credentials(self, key: str) -> tuple[Any, Token]:
        token = Token.find(key)
        if token is None:
            raise exceptions.AuthenticationFailed(
                "This token is unknown or revoked, or its maker has left the study."
            )
        return AnonymousUser(), token


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {
            "type": "http",
            "scheme": "bearer",
            "description": "A token from the console's API page, or from citysafe token create.",
        }


class AlwaysJson(DefaultContentNegotiation):
    """Ignores `Accept`. Each address has one format, so `Accept: text/csv` must not get an export refused."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
