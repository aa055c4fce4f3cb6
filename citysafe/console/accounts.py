"""Signing in, making the first admin, and changing a password."""

from typing import Any

from django.contrib.auth import login
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.decorators import method_decorator
from django.views.decorators.cache import never_cache

from citysafe.console.submissions import submitted_once
from citysafe.runtime.first_start import is_valid_setup
from citysafe.web.login_limits import count_guess, refund_guess


@never_cache
@submitted_once
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not is_valid_setup(token):
        raise PermissionDenied(
            "This link has been used, or has expired. Sign in, or restart the site for a new one."
        )
    form: UserCreationForm = UserCreationForm(request.POST or None)
    if not form.is_valid():
        return render(request, "console/setup.html", {"form": form})
    form.instance.is_staff = form.instance.is_superuser = True
    login(request, form.save())
    return redirect("console:home")


# Outside the login check: a change ends the old session, which a repeated POST still carries.
@method_decorator(submitted_once, name="dispatch")
class ChangePassword(SuccessMessageMixin, PasswordChangeView):
    template_name = "console/password.html"
    success_url = reverse_lazy("console:home")
    success_message = "Your password has been changed."

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        count_guess(request, request.user.get_username())
        if "old_password" not in self.get_form().errors:
            refund_guess(request, request.user.get_username())
        return super().post(request, *args, **kwargs)
