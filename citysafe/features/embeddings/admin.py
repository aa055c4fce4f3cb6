"""Embeddings in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models import Embeddings

admin.site.register(Embeddings, ReadOnly)
