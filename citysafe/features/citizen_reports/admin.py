from django.contrib import admin

from citysafe.console.admin_bases import ReadOnly
from citysafe.models.reports import CrossValidation, Ratings, Reports

admin.site.register([Reports, Ratings, CrossValidation], ReadOnly)
