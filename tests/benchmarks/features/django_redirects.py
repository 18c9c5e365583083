"""A large project whose models, managers and settings are made at run time."""

from tests.benchmarks.features.script import Edit, Feature, Shell, Write

_APP = "django/contrib/redirects"
_SHORTCUTS = "django/contrib/sites/shortcuts.py"
_PASS_THE_FLAG = r"xargs perl -pi -e 's/get_current_site\(([^(),]+)\)/get_current_site($1, allow_unknown=False)/'"
_TOUCHED = (
    "redirects_tests sites_tests flatpages_tests sitemaps_tests syndication_tests contenttypes_tests.test_views"
    " auth_tests.test_views auth_tests.test_forms"
)

FEATURE = Feature(
    task="let redirects expire, and answer 404 instead of failing on a host that has no Site",
    package="django",
    version="5.2.7",
    requirements=["asgiref==3.8.1", "sqlparse==0.5.3"],
    steps=[
        Write(
            "a queryset",
            f"{_APP}/query.py",
            """
            from django.db import models
            from django.utils import timezone


            class RedirectQuerySet(models.QuerySet):
                def active(self):
                    return self.exclude(expires_at__lte=timezone.now())

                def expired(self):
                    return self.filter(expires_at__lte=timezone.now())
            """,
        ),
        Edit(
            "an import before its use",
            f"{_APP}/models.py",
            "from django.contrib.sites",
            "from django.contrib.redirects.query import RedirectQuerySet\nfrom django.contrib.sites",
        ),
        Edit(
            "the field and the manager",
            f"{_APP}/models.py",
            "\n    class Meta:",
            '    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True)\n\n'
            "    objects = RedirectQuerySet.as_manager()\n\n    class Meta:",
        ),
        Shell(
            "generate the migration",
            'python -c "from django.conf import settings; from django.core.management import execute_from_command_line'
            " as run; settings.configure(INSTALLED_APPS=['django.contrib.sites', 'django.contrib.redirects']);"
            " run(['django', 'makemigrations', 'redirects'])\"",
        ),
        Shell(
            "the middleware skips expired redirects",
            rf"perl -pi -e 's/objects\.get\(/objects.active().get(/' {_APP}/middleware.py",
        ),
        Edit("show the field", f"{_APP}/admin.py", '"new_path")\n    list_f', '"new_path", "expires_at")\n    list_f'),
        Write(
            "a command",
            f"{_APP}/management/commands/clearredirects.py",
            """
            from django.contrib.redirects.models import Redirect
            from django.core.management.base import BaseCommand


            class Command(BaseCommand):
                help = "Deletes expired redirects."

                def handle(self, *args, **options):
                    deleted, _ = Redirect.objects.expired().delete()
                    self.stdout.write(self.style.SUCCESS(f"Deleted {deleted}."))
            """,
        ),
        Shell("rename query.py to managers.py", f"mv {_APP}/query.py {_APP}/managers.py"),
        Edit("follow the rename", f"{_APP}/models.py", "redirects.query", "redirects.managers"),
        Edit("get_current_site() takes a flag", _SHORTCUTS, "_site(request):", "_site(request, *, allow_unknown):"),
        Edit(
            "and uses it",
            _SHORTCUTS,
            "        return Site.objects.get_current(request)\n    else:\n        return RequestSite(request)",
            "        try:\n"
            "            return Site.objects.get_current(request)\n"
            "        except Site.DoesNotExist:\n"
            "            if not allow_unknown:\n"
            "                raise\n"
            "    return RequestSite(request)",
        ),
        Edit(
            "the middleware allows unknown hosts",
            f"{_APP}/middleware.py",
            "get_current_site(request)\n",
            "get_current_site(request, allow_unknown=True)\n"
            "        if isinstance(current_site, RequestSite):\n"
            "            return response\n",
        ),
        Edit(
            "the forgotten import",
            f"{_APP}/middleware.py",
            "from django.contrib.sites.shortcuts",
            "from django.contrib.sites.requests import RequestSite\nfrom django.contrib.sites.shortcuts",
        ),
        Shell("update the other callers", f"git grep -l 'get_current_site(' django/contrib | {_PASS_THE_FLAG}"),
        Shell("and those in the tests", f"git grep -l 'get_current_site(' tests | {_PASS_THE_FLAG}"),
        Write(
            "tests",
            "tests/redirects_tests/test_expiry.py",
            """
            from io import StringIO

            from django.contrib.redirects.models import Redirect
            from django.contrib.sites.models import Site
            from django.core.management import call_command
            from django.test import TestCase, modify_settings, override_settings
            from django.utils import timezone


            @modify_settings(
                MIDDLEWARE={
                    "append": "django.contrib.redirects.middleware.RedirectFallbackMiddleware"
                }
            )
            @override_settings(ROOT_URLCONF="redirects_tests.urls", SITE_ID=1)
            class ExpiryTests(TestCase):
                @classmethod
                def setUpTestData(cls):
                    site = Site.objects.get(pk=1)
                    Redirect.objects.create(
                        site=site, old_path="/old", new_path="/new", expires_at=timezone.now()
                    )

                def test_expired(self):
                    self.assertEqual(self.client.get("/old").status_code, 404)

                def test_command(self):
                    call_command("clearredirects", stdout=StringIO())
                    self.assertEqual(Redirect.objects.count(), 0)

                @override_settings(SITE_ID=None, ALLOWED_HOSTS=["unknown.test"])
                def test_unknown_host(self):
                    response = self.client.get("/old", headers={"host": "unknown.test"})
                    self.assertEqual(response.status_code, 404)
            """,
        ),
    ],
    tests=Shell("run the tests of what the feature touches", f"python tests/runtests.py --parallel 1 {_TOUCHED}"),
)
