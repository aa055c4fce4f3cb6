"""Reports, ratings and cross-validations in Django's admin."""

from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models.reports import CrossValidation, Ratings, Reports

admin.site.register([Reports, Ratings, CrossValidation], ReadOnly)
