"""The map beneath ours, which the browser fetches from another host."""

from urllib.parse import urlsplit

from django.conf import settings


def basemap_url() -> str:
    """Empty for none. The demo's city is not on any real map."""
    return "" if settings.DEMO or settings.BASEMAP_URL.lower() == "none" else settings.BASEMAP_URL


def basemap_sources() -> dict[str, str]:
    """What a page's policy must allow. A style names the hosts of its tiles and fonts itself."""
    url = urlsplit(basemap_url())
    if not url.netloc:
        return {}
    return {"connect-src": f"'self' https: {url.scheme}://{url.netloc.rpartition('@')[2]}"}
